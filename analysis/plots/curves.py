"""Topic shares as curves over a column of numbers or dates."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from crosstopic.analysis.plots.style import colour, marker, name_columns
from crosstopic.corpus.internal import Column

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FEWEST_VALUES, _MOST_TICKS = 4, 8
_LEAST_GAP = 0.05  # of the axis


def positions(values: pd.Series) -> Any:
    """Return a column as numbers or dates, or None if it is to be drawn as categories."""
    column = Column(values)
    if column.kind == "category" or values.nunique() < _FEWEST_VALUES:
        return None
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.start_time
    return column.values() if column.kind == "date" else pd.Series(column.numbers(), values.index)


def draw_curve(ax: "Axes", rows: pd.DataFrame, places: pd.Series, series: int) -> Any:
    """Draw rows of `prevalence` at their ``places``, which are those of the whole table.

    The curve breaks off where values have no documents.
    """
    distinct, own = places.drop_duplicates().sort_values(), places.loc[rows.index]
    widest = max(1.5 * distinct.diff().min(), _LEAST_GAP * (distinct.max() - distinct.min()))
    style: dict[str, Any] = {"color": colour(series), "marker": marker(series), "markersize": 4}
    for _, run in rows.groupby((own.diff() > widest).cumsum()):
        at = own.loc[run.index]
        (line,) = ax.plot(at, run["share"], markevery=max(1, len(rows) // 10), **style)
        if len(run) > 1:
            ax.fill_between(at, run["lower"], run["upper"], color=colour(series), alpha=0.18, lw=0)
        else:
            ax.vlines(at, run["lower"], run["upper"], color=colour(series), linewidth=1.2)
    return line


def mark_values(ax: "Axes", values: pd.Series, places: pd.Series) -> None:
    """Give the horizontal axis ticks that suit a column, and that do not run into each other."""
    from matplotlib import dates

    if Column(values).kind == "period":
        names = values.loc[places.sort_values().index].drop_duplicates()
        ticks = names.iloc[:: -(-len(names) // _MOST_TICKS)]
        name_columns(ax, dict(zip(places.loc[ticks.index], map(str, ticks), strict=True)))
    elif pd.api.types.is_numeric_dtype(places):
        ax.locator_params("x", integer=bool((places % 1 == 0).all()), nbins=5)
        ax.ticklabel_format(axis="x", useOffset=False)
    else:
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        formatter = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        ax.xaxis.set(major_locator=locator, major_formatter=formatter)
