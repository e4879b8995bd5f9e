"""Plot what `compare` returns: the variants side by side, or their learning curves."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.definition import deciding
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.plots.style import add_legend, colour, marker, name_rows, prepared
from crosstopic.corpus import CrosstopicError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_AXIS_LABELS = {"links": "links in training", "lexicon_share": "share of the lexicon"}


def indexed(table: pd.DataFrame) -> pd.DataFrame:
    """Return `compare`'s table with its index, which a file gives back among the columns."""
    if isinstance(table, pd.DataFrame) and "model" in table:
        table = table.set_index(["model", *(axis for axis in _AXIS_LABELS if axis in table)])
    if not isinstance(table, pd.DataFrame) or table.index.names[0] != "model":
        raise CrosstopicError(f"the table from compare is needed, not {table!r:.40}")
    return table


class Described(NamedTuple):
    """What a reader must know of a measure."""

    title: str
    meaning: str
    higher_is_better: bool | None
    ideal: float | None = None  # if that lies between the ends


def measures_of(table: pd.DataFrame) -> dict[str, Described]:
    """Describe a table's measures, the deciding ones first."""
    known = {
        name: Described(each.title, each.meaning, each.higher_is_better)
        for name, each in STANDARD.items()
    }
    detection = known["language_accuracy"]
    known["language_accuracy"] = detection._replace(higher_is_better=None, ideal=0.5)
    known["retrieval_linked_only"] = Described(
        "Retrieval, from links alone", "Retrieval by a fit without the unlinked documents.", True
    )
    meanings, titles = (table.attrs.get(key, {}) for key in ("measures", "titles"))
    for column in (str(each) for each in table if str(each).endswith("_better")):
        name, ends = column.removesuffix("_better"), set(table[column].dropna())
        if len(ends) > 1:
            raise CrosstopicError(f"the rows disagree on whether a higher {name} is better")
        higher = None if ends == {"neither"} else ends == {"higher"}
        known[name] = Described(titles.get(name, name), meanings.get(name, ""), higher)
    return {name: known[name] for name in [*deciding(STANDARD.values()), *known] if name in table}


def plot_comparison(
    table: pd.DataFrame, measure: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Plot one measure of `compare`'s table, with its 95% intervals.

    A table over ``links`` or ``lexicon_share`` gives learning curves. By default the measure is the
    first that the table has of retrieval, crosslingual held-out score, target risk and MSE.
    """
    table = indexed(table)
    measures = measures_of(table)
    if not measures:
        raise CrosstopicError("every variant failed, so there is nothing to plot")
    measure = next(iter(measures)) if measure is None else measure
    if measure not in measures:
        raise CrosstopicError(
            f"the table has no {measure!r} to plot; choose from {', '.join(measures)}"
        )
    label, _, higher, ideal = measures[measure]
    if ideal is not None:
        label += f" ({ideal} is best)"
    elif higher is not None:
        label += f" ({'higher' if higher else 'lower'} is better)"
    figures = table[[measure, f"{measure}_low", f"{measure}_high"]].set_axis(
        ["mean", "low", "high"], axis=1
    )
    if table.index.nlevels == 1:
        return _side_by_side(figures, prepared(ax, label, ""))
    return _curves(figures, prepared(ax, _AXIS_LABELS[table.index.names[1]], label))


def _side_by_side(figures: pd.DataFrame, ax: "Axes") -> "Axes":
    for place, (mean, low, high) in enumerate(figures.to_numpy()):
        ax.plot([low, high], [place, place], color=colour(place), linewidth=2)
        ax.plot(mean, place, marker=marker(place), color=colour(place), markersize=7)
    name_rows(ax, [str(name) for name in figures.index])
    ax.set_ylim(len(figures) - 0.5, -0.5)
    ax.xaxis.label.set(x=1, ha="right")
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", alpha=0.3)
    ax.locator_params(axis="x", nbins=5)
    return ax


def _curves(figures: pd.DataFrame, ax: "Axes") -> "Axes":
    entries: list[tuple[Any, str]] = []
    model, axis, *others = figures.index.names
    series = figures.reset_index().groupby([model, *others], sort=False)
    for position, ((name, *share), own) in enumerate(series):
        if own["mean"].isna().all():
            continue
        style: Any = {"color": colour(position), "marker": marker(position), "markersize": 4}
        (line,) = ax.plot(own[axis], own["mean"], **style)
        ax.fill_between(own[axis], own["low"], own["high"], color=style["color"], alpha=0.15, lw=0)
        entries.append((line, f"{name}, {share[0]:.0%} of the lexicon" if share else str(name)))
    amounts = np.unique(figures.index.get_level_values(axis))
    if axis == "links":
        ax.set_xscale("log")
        ax.minorticks_off()
    ax.set_xticks(amounts, [f"{amount:,g}" for amount in amounts])
    add_legend(ax, entries)
    return ax
