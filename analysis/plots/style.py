"""What all plots share: axes, colours, and text that is drawn as written, in any script."""

import functools
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from crosstopic.corpus.internal import warn

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.text import Text

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers cycle out of step.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY = "#7b8794"
_LETTERS_PER_INCH = 14  # of small text
_MOST_ACROSS = 4


def prepared(ax: "Axes | None", x: str, y: str) -> "Axes":
    """Return the given axes or those of a new figure, labelled."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    make_literal([ax.set_xlabel(x), ax.set_ylabel(y)])
    return ax


def panels(figure: "Figure", number: int, width: float, height: float) -> list["Axes"]:
    """Size a figure for some panels of so many inches each, and return their axes."""
    columns = min(math.ceil(math.sqrt(number)), _MOST_ACROSS)
    rows = -(-number // columns)
    figure.set_size_inches(columns * width + 0.4, rows * height + 0.8)
    return [figure.add_subplot(rows, columns, place + 1) for place in range(number)]


def letters_across(figure: Any) -> int:
    """Return about how many small letters fit a figure's width."""
    return int(figure.bbox.width / figure.dpi * _LETTERS_PER_INCH)


def in_percent(axis: "Axis") -> None:
    """Write the shares on an axis as percentages, or their differences as percentage points."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda share, _: f"{round(100 * share, 10):zg}".replace("-", "−"))


def colour(position: int) -> str:
    """Return the colour of a series."""
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> Any:
    """Return the marker of a series."""
    return MARKERS[position % len(MARKERS)]


def add_legend(ax: "Axes", entries: Sequence[tuple[Any, str]], *, beside: bool = False) -> None:
    """Add a legend of (artist, label), above the axes or beside them, where it hides no data."""
    if beside:
        _legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), ncols=-(-len(entries) // 16))
        return
    names = max((len(each.get_text()) for each in ax.get_yticklabels()), default=0)
    columns = _columns(entries, min(60, letters_across(ax.figure) - max(names, 8)))
    _legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)


def add_shared_legend(figure: "Figure", entries: Sequence[tuple[Any, str]]) -> None:
    """Add one legend above all panels."""
    columns = _columns(entries, letters_across(figure))
    _legend(figure, entries, loc="outside upper center", ncols=columns)


def _columns(entries: Sequence[tuple[Any, str]], letters: int) -> int:
    return max(1, letters // (max(len(label) for _, label in entries) + 6))


def _legend(owner: Any, entries: Sequence[tuple[Any, str]], **place: Any) -> None:
    from matplotlib.collections import PathCollection

    handles, labels = zip(*entries, strict=True)
    # Labels are set afterwards, since Matplotlib drops those that start with an underscore.
    legend = owner.legend(
        handles,
        ["-"] * len(labels),
        frameon=False,
        fontsize="small",
        handlelength=1.2,
        handletextpad=0.4,
        columnspacing=1.1,
        borderaxespad=0.2,
        **place,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):  # Marks that suit a crowd are too small for a key.
            handle.set(sizes=[28], alpha=1)
    make_literal(legend.get_texts())


def name_rows(ax: "Axes", names: Sequence[str]) -> None:
    """Write users' names, as text, at 0, 1, … on the vertical axis."""
    ax.set_yticks(range(len(names)), names)
    labels = ax.get_yticklabels()
    make_literal(labels)
    # Drawing would undo a change to a label's text.
    ax.set_yticks(range(len(names)), [label.get_text() for label in labels])


def name_columns(ax: "Axes", names: Mapping[Any, str]) -> None:
    """Write users' names, as text and aslant, at some places on the horizontal axis."""
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(list(names), list(map(shortened, names.values())), **slant)
    labels = ax.get_xticklabels()
    make_literal(labels)
    ax.set_xticks(list(names), [label.get_text() for label in labels])


def shortened(name: str) -> str:
    """Cut a name that would leave a plot no room."""
    return name if len(name) <= 28 else f"{name[:27]}…"


def make_literal(texts: Iterable["Text"]) -> None:
    """Keep ``$x$`` from being read as mathematics, and give each text fonts for all its letters.

    A letter that no font has is written as its code point, with a warning.
    """
    from matplotlib import font_manager

    lacking: set[str] = set()
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if text.get_text().isascii():
            continue
        own = _letters_of(font_manager.findfont(text.get_fontproperties()))
        families = dict.fromkeys(text.get_fontfamily())
        for letter in sorted(set(text.get_text())):
            if ord(letter) in own or unicodedata.category(letter) in ("Cc", "Cf"):
                continue
            if family := _family_with(letter):
                families[family] = None
            else:
                lacking.add(letter)
                text.set_text(text.get_text().replace(letter, f"<U+{ord(letter):04X}>"))
        text.set_fontfamily(list(families))
    if lacking:
        warn(
            f"no font that Matplotlib knows has {''.join(sorted(lacking)[:5])!r}, so code points "
            "are drawn instead; install the Noto fonts, and delete Matplotlib's font cache",
            stacklevel=3,
        )


@functools.cache
def _letters_of(path: str) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return frozenset(FT2Font(str(path)).get_charmap())
    except (OSError, RuntimeError):  # removed or damaged since Matplotlib listed it
        return frozenset()


@functools.cache
def _family_with(letter: str) -> str | None:
    """Return a font family that has a letter, by preference a sans serif one for its script."""
    from matplotlib import font_manager

    script = unicodedata.name(letter, "?").split()[0].lower()
    fonts = [
        font
        for font in font_manager.fontManager.ttflist
        # The Last Resort font has every letter, as a box.
        if font.style == "normal"
        and font.weight in (400, "normal", "regular")
        and not font.name.replace(" ", "").lstrip(".").startswith("LastResort")
    ]

    def rank(font: Any) -> tuple[bool, bool, bool, int, str]:
        name = font.name.lower()
        return script not in name, "sans" not in name, not name.endswith(" sc"), len(name), name

    having = (font for font in sorted(fonts, key=rank) if ord(letter) in _letters_of(font.fname))
    return next((font.name for font in having), None)
