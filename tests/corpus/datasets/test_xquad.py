import hashlib
import http.server
import json
import threading
from types import SimpleNamespace

import pandas as pd
import pytest

from crosstopic.corpus import CrosstopicError, datasets, load_xquad, read_documents

TINY = json.dumps({"data": [{"title": "T", "paragraphs": [{"context": "\ufeffA dog. "}]}]}).encode()


@pytest.fixture
def server(monkeypatch):
    """A loopback server for ``files``, where None stands for a file that never comes."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(files={}, requests=[])
    finished = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(name := self.path.lstrip("/"))
            if name not in state.files:
                self.send_error(404)
            elif state.files[name] is None:
                finished.wait()
            else:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(state.files[name])

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01]).start()
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        finished.set()
        httpd.shutdown()


@pytest.fixture
def tiny(server, monkeypatch):
    monkeypatch.setitem(datasets._SHA256, "en", hashlib.sha256(TINY).hexdigest())
    server.files["xquad.en.json"] = TINY
    return server


def test_the_published_files_give_the_known_corpus(server, data_dir, tmp_path):
    server.files = {path.name: path.read_bytes() for path in (data_dir / "native/xquad").iterdir()}
    loaded = load_xquad(cache=tmp_path, url=server.url)
    paths = [data_dir / f"corpora/xquad/{lang}.jsonl.gz" for lang in loaded["lang"].unique()]
    assert len(paths) == 6
    pd.testing.assert_frame_equal(loaded, read_documents(*paths), check_like=True)


def test_the_cache_is_used_until_it_is_damaged(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = [{"id": "T#0", "lang": "en", "text": "A dog.", "link": "T#0", "label": "T"}]
    for _ in range(2):
        assert load_xquad("en", url=tiny.url).to_dict("records") == expected
    assert len(tiny.requests) == 1
    [cached] = (tmp_path / "crosstopic/xquad").iterdir()
    cached.write_bytes(TINY[:-1])
    assert load_xquad("en", url=tiny.url).to_dict("records") == expected
    assert cached.read_bytes() == TINY


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "cannot download .*xquad.en.json: Not Found"),
        ({"xquad.en.json": TINY[:-1]}, "checksum differs"),
        ({"xquad.en.json": None}, "cannot download .*timed out"),
    ],
)
def test_a_failed_download_leaves_nothing(tiny, tmp_path, files, message):
    tiny.files = files
    timeout = 0.1 if None in files.values() else 10
    with pytest.raises(CrosstopicError, match=message):
        load_xquad(["en"], cache=tmp_path, url=tiny.url, timeout=timeout)
    assert list(tmp_path.iterdir()) == []


def test_mistakes_are_found_before_any_download(tiny, tmp_path):
    with pytest.raises(CrosstopicError, match="XQuAD comes in"):
        load_xquad(["en", "fr"], cache=tmp_path, url=tiny.url)
    (tmp_path / "file").touch()
    with pytest.raises(CrosstopicError, match="cannot keep XQuAD"):
        load_xquad(["en"], cache=tmp_path / "file", url=tiny.url)
    assert tiny.requests == []
