"""Drive headless Chromium on local files, through its DevTools protocol on a pair of pipes."""

import base64
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]
KEYS = {"Tab": (9, ""), "Enter": (13, "\r"), "Space": (32, " ")}
PATIENCE = 120  # seconds


@contextmanager
def browser():
    """Yield a `Tab`, or skip the test if there is no ``chromium`` on PATH."""
    program = shutil.which("chromium")
    if program is None or os.name != "posix":
        pytest.skip("browser tests need a chromium on PATH")
    flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium reads descriptor 3 and writes descriptor 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
        with subprocess.Popen(
            [*command, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        ) as process:
            try:
                yield Tab(process)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


class Tab:
    """One page. ``events`` holds what the browser has reported since it was opened."""

    def __init__(self, process):
        self.process, self.unread, self.events, self.calls, self.session = process, b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log", "DOM", "CSS"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self.calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path, width=1280, height=800, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.evaluate("history.replaceState(null, '')")  # or a page would recall its search
        self.events.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        self.wait_for("Page.loadEventFired")

    def wait_for(self, method, **params):
        while not any(params.items() <= each.items() for each in self.reported(method)):
            self._receive()

    def download(self, selector, folder):
        """Click a button, and return the name and the bytes of the file that it saves."""
        where = {"behavior": "allowAndName", "downloadPath": str(folder), "eventsEnabled": True}
        self.call("Browser.setDownloadBehavior", **where)
        self.events.clear()
        self.click(selector)
        self.wait_for("Browser.downloadProgress", state="completed")
        (file,) = self.reported("Browser.downloadWillBegin")
        return file["suggestedFilename"], (folder / file["guid"]).read_bytes()

    @contextmanager
    def printing(self):
        """Lay the page out as for paper of the window's width."""
        self.call("Emulation.setEmulatedMedia", media="print")
        self.evaluate("dispatchEvent(new Event('beforeprint'))")
        try:
            yield
        finally:
            self.evaluate("dispatchEvent(new Event('afterprint'))")
            self.call("Emulation.setEmulatedMedia", media="")

    def reported(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent.trim()"):
        """Evaluate an expression for each visible element ``e`` that a selector matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => {expression})")

    def click(self, selector):
        self.each(selector, "e.scrollIntoView({block: 'center', inline: 'center'})")
        (box,) = self.each(selector, "e.getBoundingClientRect().toJSON()")
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **point, button="left", clickCount=1)

    def type(self, selector, text):
        """Replace what a field holds."""
        self.click(selector)
        self.each(selector, "e.select()")
        self.call("Input.insertText", text=text)

    def press(self, key):
        """Press Tab, Enter or Space, and return the text of the element that then has the focus."""
        code, text = KEYS[key]
        for kind, typed in (("keyDown", text), ("keyUp", "")):
            event = {"key": " " if key == "Space" else key, "code": key, "text": typed}
            self.call("Input.dispatchKeyEvent", type=kind, windowsVirtualKeyCode=code, **event)
        return self.evaluate("document.activeElement.textContent.trim()")

    def fonts(self, selector):
        """Return the names of the fonts that draw the first element that a selector matches."""
        root = self.call("DOM.getDocument")["root"]["nodeId"]
        node = self.call("DOM.querySelector", nodeId=root, selector=selector)
        return [
            font["familyName"] for font in self.call("CSS.getPlatformFontsForNode", **node)["fonts"]
        ]

    def screenshot(self, path, top=0, height=None):
        """Save the page as a PNG, by default all of it."""
        page = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**page, "y": top, "height": height or page["height"] - top, "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(image["data"]))

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            data = self.process.stdout.read(1 << 20)
            assert data, "Chromium has stopped"
            self.unread += data
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]
