"""Self-contained HTML pages: templates that escape all text, and figures inside the file.

A page's template extends ``templates/base.html``, which explains its blocks and classes.
"""

import base64
import functools
import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crosstopic.analysis.exploration.topic_tables import LATEX_ESCAPES
from crosstopic.analysis.exports.text import FORMULA
from crosstopic.analysis.prose import counted, number, percent
from crosstopic.corpus.internal import StrPath, language_name, replacing

if TYPE_CHECKING:
    import jinja2
    from matplotlib.axes import Axes

_RIGHT_TO_LEFT = ("ar", "arz", "ckb", "dv", "fa", "he", "ks", "ps", "sd", "syr", "ug", "ur", "yi")
_FIGURE_STYLE: Any = {
    "font.size": 9,
    "text.color": "#1d2733",
    "axes.labelcolor": "#1d2733",
    "axes.edgecolor": "#9aa5b1",
    "xtick.color": "#566270",
    "ytick.color": "#566270",
    "svg.hashsalt": "crosstopic",  # The same fit gives the same file.
}
_WIDTH = 4.0  # inches, at which the letters are legible on a phone and in a column of a paper
_TURN = threading.RLock()


@contextmanager
def in_turn() -> Iterator[None]:
    """Let one thread at a time work on a page.

    Matplotlib's settings and the warning filters belong to the process. We, pandas and scikit-learn
    save and restore them, which leaves them changed if two threads overlap.
    """
    with _TURN:
        yield


def render(template: str, **context: Any) -> str:
    """Fill a template of ``templates/``, which may use the formats of `prose` as filters."""
    return _environment().get_template(template).render(context)


def write_page(path: StrPath, page: str) -> Path:
    """Write a page as UTF-8. A file already there is replaced only on success."""
    with replacing(path) as file:
        file.write(page.encode("utf-8", "backslashreplace"))
    return Path(path)


def embed_figure(draw: Callable[["Axes"], Any], height: float = 3.0) -> str:
    """Let ``draw`` fill new axes, and return them as the ``src`` of an ``<img>``.

    Letters become outlines, so the reader needs no font. The ``height`` is in inches.
    """
    from matplotlib import style
    from matplotlib.figure import Figure

    file = io.BytesIO()
    with in_turn(), style.context(["default", _FIGURE_STYLE]):
        figure = Figure(figsize=(_WIDTH, height), layout="constrained")
        draw(figure.add_subplot())
        figure.savefig(file, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _direction(code: str) -> str:
    return "rtl" if code in _RIGHT_TO_LEFT else "ltr"


@functools.cache
def _environment() -> "jinja2.Environment":
    import jinja2

    folder = resources.files("crosstopic.analysis.reports") / "templates"
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    # So that a download escapes text just as `export` and `topic_table` do.
    latex = {chr(code): text for code, text in LATEX_ESCAPES.items()}
    environment.globals["escapes"] = {"latex": latex, "formula": FORMULA.pattern}
    environment.filters.update(
        number=number, percent=percent, count=counted, language=language_name, direction=_direction
    )
    return environment
