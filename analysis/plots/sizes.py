"""Plot the measures of `choose_topics` against K."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from crosstopic.analysis.plots.style import GREY, colour, prepared

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELS = {
    "heldout": "held-out score per token",
    "coherence": "coherence (NPMI)",
    "exclusivity": "exclusivity",
    "stability": "stability",
}


def plot_sizes(table: pd.DataFrame, recommended: int, figure: "Figure | None") -> "Figure":
    """Draw a panel for each measure, with hollow marks at the K whose topics are not readable."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(7.5, 5.5), layout="constrained")
    table = table[table["error"] == ""]
    sizes, hollow = table.index, ~table["readable"].astype(bool)
    marks: Any = {"edgecolors": colour(0), "zorder": 3}
    marks["facecolors"] = ["white" if each else colour(0) for each in hollow]
    for place, (name, label) in enumerate(_LABELS.items(), 1):
        ax = prepared(figure.add_subplot(2, 2, place), "topics (K)", label)
        errors = table["heldout_error"] if name == "heldout" else None
        ax.errorbar(sizes, table[name], errors, color=colour(0), elinewidth=0.8)
        ax.scatter(sizes, table[name], **marks)
        ax.axvline(recommended, color=colour(5), linestyle="--", linewidth=1)
        if name == "coherence":
            ax.axhline(0, color=GREY, linewidth=0.6)
        elif name != "heldout":
            ax.set_ylim(0, 1.05)
        ax.set_xscale("log")
        ax.minorticks_off()
        ax.set_xticks(sizes, map(str, sizes))
    key = "; hollow marks: topics not readable" if hollow.any() else ""
    figure.suptitle(f"Recommended: K = {recommended}{key}", fontsize="medium")
    return figure
