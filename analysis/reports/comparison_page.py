"""Write what `compare` returns as one HTML page."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.analysis.comparison.conclusion import LEVEL_WORDS
from crosstopic.analysis.measures.standard import STANDARD
from crosstopic.analysis.plots.comparisons import Described, indexed, measures_of, plot_comparison
from crosstopic.analysis.reports.findings import TONES
from crosstopic.analysis.reports.pages import embed_figure, in_turn, render, write_page
from crosstopic.analysis.verdicts.grades import WORST_FIRST
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, check_writable

_ALSO_PLOTTED = ("cvl", "cnpmi", "heldout")  # beside the deciding measures, and the user's own
_QUALITY = ("cnpmi", "coherence", "exclusivity", "stability", "diversity", "heldout")
_RUN = {"num_topics": "Topics (K)", "num_sweeps": "Sweeps", "num_chains": "Chains"}
_MOST_COLUMNS = 6  # of measures, so that a table fits a laptop's screen


@in_turn()
def comparison_report(
    table: pd.DataFrame, path: StrPath, *, title: str = "Comparison of models"
) -> Path:
    """Write `compare`'s conclusion, table and plots as one HTML file that works offline.

    The table may have been read from a file, or joined with others. Each keeps its own conclusion.
    """
    table = indexed(table)
    measures = measures_of(table)
    if "conclusion" not in table and "conclusion" not in table.attrs:
        raise CrosstopicError("the table has lost its conclusion; keep all that compare returned")
    check_writable(path)
    height = 3.2 if table.index.nlevels > 1 else min(1.1 + 0.35 * len(table), 12)
    figures = {
        name: embed_figure(partial(_draw, table, name), height)
        for name in measures
        if name in _ALSO_PLOTTED or name not in STANDARD or STANDARD[name].priority
    }
    page = render(
        "comparison.html",
        title=title,
        about=_about(table, measures),
        axes=list(table.index.names[1:]),
        rows=table.assign(error=table["error"].astype(object).fillna(""))
        .reset_index()
        .to_dict("records"),
        run={column: name for column, name in _RUN.items() if column in table},
        measures=measures,
        tables=_tables(list(measures)),
        levels=LEVEL_WORDS | {"none": "nothing"},
        figures=figures,
        tones=TONES,
        grades=WORST_FIRST,
    )
    return write_page(path, page)


def _tables(names: list[str]) -> list[tuple[str, list[str]]]:
    """Group the measures under headings, in tables that are narrow enough."""
    groups: dict[str, list[str]] = {"Tests": [], "Quality of the topics": [], "Diagnostics": []}
    tests, quality, diagnostics = groups.values()
    for name in names:
        is_test = name not in STANDARD or STANDARD[name].priority
        (tests if is_test else quality if name in _QUALITY else diagnostics).append(name)
    return [
        ("" if start else heading, own[start : start + _MOST_COLUMNS])
        for heading, own in groups.items()
        for start in range(0, len(own), _MOST_COLUMNS)
    ]


def _in_words(text: str, measures: dict[str, Described]) -> list[str]:
    """Return a text's lines, with titles for the measures' names. Models' names are in quotes."""

    def titled(match: re.Match[str]) -> str:
        known = match[0] in measures and match[0] in STANDARD
        return measures[match[0]].title.lower() if known else match[0]

    return [re.sub(r"'.*?'|\w+", titled, line) for line in text.splitlines() if line]


def _about(table: pd.DataFrame, measures: dict[str, Described]) -> dict[str, Any]:
    """Return the directions, conclusions and advice of a table, each once, and any notes."""
    notes = list(table.attrs.get("notes", ()))
    found = table.groupby(["source", "target", "conclusion"], sort=False)
    if found.ngroups > 1:
        notes.append("The table joins several comparisons, and no conclusion spans them.")
    advice = "\n".join(table["advice"].dropna().unique())
    return {
        "directions": list(dict.fromkeys(zip(table["source"], table["target"], strict=True))),
        "conclusions": _in_words("\n".join(table["conclusion"].unique()), measures),
        "advice": list(dict.fromkeys(_in_words(advice, measures))),
        "notes": notes,
    }


def _draw(table: pd.DataFrame, measure: str, ax: Any) -> None:
    plot_comparison(table, measure, ax=ax)
