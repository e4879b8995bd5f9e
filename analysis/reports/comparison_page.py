"""Write what `compare` returns as one HTML page."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.analysis.comparison.conclusion import HIGHER_IS_BETTER
from crosstopic.analysis.plots.comparisons import measures_of, plot_comparison
from crosstopic.analysis.reports.findings import TONES
from crosstopic.analysis.reports.pages import embed_figure, render, write_page
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import StrPath, check_writable

_MEANINGS = {
    "retrieval": "How often a target document's nearest source document is its partner.",
    "heldout_crosslingual": "Log-likelihood per token of a document, given its partner.",
    "target_risk": "The error on the target of a classifier that was trained on the source.",
    "mse": "The mean squared error of one chain's predicted responses in the target language.",
    "cvl": "Circular validation loss on the same translation pairs for all. It is also low for a "
    "model that uses few topics, so it never decides.",
    "error_term": "What the PAC-Bayes bound adds to CVL.",
    "crosslingual_entropy": "The KL from what the other languages alone say, over the levels that "
    "transfer. Compare it only between models of the same levels.",
    "monolingual_entropy": "The entropy of the levels that do not transfer. Compare it only "
    "between models of the same levels.",
    "cnpmi": "How often each topic's top words occur together in linked documents.",
    "diversity": "The share of distinct words among the topics' top words.",
    "heldout": "Log-likelihood per token of half a document, given its other half.",
    "language_accuracy": "How well topic shares tell the languages apart; 0.5 is best.",
    "segregation": "How far the languages use different topics, from 0 to 1.",
}
_PLOTTED = ("retrieval", "heldout_crosslingual", "target_risk", "mse", "cvl", "cnpmi", "heldout")


def comparison_report(
    table: pd.DataFrame, path: StrPath, *, title: str = "Comparison of models"
) -> Path:
    """Write `compare`'s conclusion, table and plots as one HTML file that works offline."""
    measures = measures_of(table)
    if "conclusion" not in table.attrs:
        raise CrosstopicError("the table has lost its attrs; pass it as compare returned it")
    check_writable(path)
    height = 3.2 if table.index.nlevels > 1 else min(1.1 + 0.35 * len(table), 12)
    figures = {
        name: embed_figure(partial(_draw, table, name), (4.8, height))
        for name in measures
        if name in _PLOTTED
    }
    page = render(
        "comparison.html",
        title=title,
        about=table.attrs,
        axes=list(table.index.names[1:]),
        rows=table.reset_index().to_dict("records"),
        measures=measures,
        higher=HIGHER_IS_BETTER,
        meanings=_MEANINGS,
        figures=figures,
        tones=TONES,
    )
    return write_page(path, page)


def _draw(table: pd.DataFrame, measure: str, ax: Any) -> None:
    plot_comparison(table, measure, ax=ax)
