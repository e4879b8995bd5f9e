"""Plots of what `transfer`, `coherence` and `adaptation` return."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosstopic.analysis.measures.domain_adaptation import Adaptation
from crosstopic.analysis.plots.style import add_legend, colour, name_rows, prepared
from crosstopic.corpus import CrosstopicError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 20
_MOST_STEPS = 60
_MOST_VECTOR_POINTS = 300
_TRANSFER = "transfer(result)"
_ENTROPY_PLANES = (
    {
        "monolingual_entropy": "doubt left by its own language\n(monolingual entropy, nats)",
        "crosslingual_entropy": "distance from the other languages\n(crosslingual entropy, nats)",
    },
    {
        "document_entropy": "how mixed its documents are\n(document-level entropy, nats)",
        "word_entropy": "how spread the word is over topics\n(word-level entropy, nats)",
    },
    {
        "document_kl": "distance from linked documents\n(document-level KL, nats)",
        "word_kl": "distance from translations\n(word-level KL, nats)",
    },
)
_ADAPTATION_TERMS = {
    "source_risk": "training error",
    "h_divergence": "divergence",
    "joint_risk": "joint error",
    "complexity": "complexity",
}


def plot_cvl_cnpmi(table: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Plot CVL against CNPMI, with a least-squares line and Pearson's r.

    ``table`` is ``coherence(result, reference, transfer(result))``, or any table with ``cvl`` and
    ``cnpmi``, such as its means by topic.
    """
    _check(table, ["cvl", "cnpmi"], f"coherence(result, reference, {_TRANSFER})")
    cvl, cnpmi = table[["cvl", "cnpmi"]].dropna().to_numpy(np.float64).T
    ax = prepared(ax, "CVL", "CNPMI")
    ax.scatter(cvl, cnpmi, color=colour(0), **_point_style(len(cvl)))
    if len(cvl) > 2 and np.ptp(cvl) > 1e-9 and np.ptp(cnpmi) > 1e-9:
        ends = np.array([cvl.min(), cvl.max()])
        (line,) = ax.plot(ends, np.polyval(np.polyfit(cvl, cnpmi, 1), ends), color=colour(5))
        r = f"{np.corrcoef(cvl, cnpmi)[0, 1]:.2f}".replace("-", "−")
        add_legend(ax, [(line, f"least squares, r = {r}")])
    return ax


def plot_entropy(table: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the pairs of `transfer` by monolingual and crosslingual entropy, coloured by CVL.

    A model that transfers at both levels has no monolingual entropy, and is shown by its two
    levels' KL. One that transfers at none is shown by their entropies.
    """
    from matplotlib.cm import ScalarMappable

    _check(table, ["cvl", *(name for plane in _ENTROPY_PLANES for name in plane)], _TRANSFER)
    plane = _ENTROPY_PLANES[0]
    if table["crosslingual_entropy"].isna().all():
        plane = _ENTROPY_PLANES[1]
    elif table["monolingual_entropy"].isna().all():
        plane = _ENTROPY_PLANES[2]
    (x, x_label), (y, y_label) = plane.items()
    ax = prepared(ax, x_label, y_label)
    points = ax.scatter(
        table[x], table[y], c=table["cvl"], cmap="viridis", **_point_style(len(table))
    )
    ax.locator_params(axis="x", nbins=5)
    opaque = ScalarMappable(points.norm, points.cmap)
    ax.figure.colorbar(opaque, ax=ax, label="loss (CVL)", fraction=0.05, pad=0.02)
    return ax


def plot_transfer_bound(table: pd.DataFrame, *, ax: "Axes | None" = None) -> "Axes":
    """Plot the terms of the PAC-Bayes bound in a table from `transfer`. From 1 up it is vacuous.

    Up to 20 pairs get a bar each, with their words. More are ranked by their bound, and averaged
    in up to 60 steps.
    """
    _check(table, ["cvl", "error_term", "bound"], _TRANSFER)
    table = table.sort_values("bound", kind="stable")
    if len(table) <= _MOST_BARS:
        names = [f"{table.index.name or 'row'} {each}" for each in table.index]
        if "name" in table:
            names = list(table["name"])
        if "source_word" in table and "target_word" in table:
            # The marks keep the source word on the left, whatever the two scripts' directions.
            pairs = zip(table["source_word"], table["target_word"], strict=True)
            names = [f"\u200e{source}\u200e – {target}\u200e" for source, target in pairs]
        ax = prepared(ax, "bound on the loss", "")
        add_legend(ax, _stack(ax, names, {"CVL": table["cvl"], "error term": table["error_term"]}))
        return ax
    ax = prepared(ax, "word pairs, by their bound", "bound on the loss")
    steps = np.arange(len(table)) * min(len(table), _MOST_STEPS) // len(table)
    means = table[["cvl", "bound"]].groupby(steps).mean()
    edges = np.append(0, np.cumsum(np.bincount(steps)))
    error = ax.stairs(means["bound"], edges, fill=True, color=colour(1), lw=0)
    loss = ax.stairs(means["cvl"], edges, fill=True, color=colour(0), lw=0)
    limit = ax.axhline(1, color="black", linestyle="--", linewidth=0.9)
    ax.set(xlim=(0, len(table)), ylim=(0, 1.05 * max(1, means["bound"].max())))
    add_legend(ax, [(loss, "CVL"), (error, "error term"), (limit, "vacuous from 1")])
    return ax


def plot_adaptation_bound(
    found: Adaptation | Mapping[str, Adaptation], *, ax: "Axes | None" = None
) -> "Axes":
    """Plot the four terms of Ben-David's bound, and the target risk that it bounds.

    ``found`` is what `adaptation` returns, or several such results by name.
    """
    named = {f"{found.source} to {found.target}": found} if isinstance(found, Adaptation) else found
    results = list(named.values()) if isinstance(named, Mapping) else []
    if not results or not all(isinstance(each, Adaptation) for each in results):
        raise CrosstopicError(
            "this plot needs a result of adaptation, or a mapping of names to some"
        )
    for each in results:
        if math.isnan(each.bound):
            raise CrosstopicError(f"there is no bound to plot: {each.notes[0]}")
    terms = {
        label: [getattr(each, name) for each in results]
        for name, label in _ADAPTATION_TERMS.items()
    }
    ax = prepared(ax, "bound on the error in the target", "")
    entries = _stack(ax, [str(name) for name in named], terms)
    risks = [each.target_risk for each in results]
    marks = ax.scatter(risks, range(len(risks)), 30, "white", marker="D", ec="black", zorder=3)
    marks.set_clip_on(False)
    add_legend(ax, [*entries, (marks, "measured error")])
    return ax


def _stack(
    ax: "Axes", names: Sequence[str], terms: Mapping[str, ArrayLike]
) -> list[tuple[Any, str]]:
    """Draw a bar of stacked terms for each name, and return the entries of their legend."""
    places, total = np.arange(len(names)), np.zeros(len(names))
    entries: list[tuple[Any, str]] = []
    for position, (label, values) in enumerate(terms.items()):
        shade = "#cbd2d9" if label == "complexity" else colour(position)
        entries.append((ax.barh(places, values, 0.65, total, color=shade), label))
        total = total + np.asarray(values)
    entries.append((ax.axvline(1, color="black", linestyle="--", linewidth=0.9), "vacuous from 1"))
    ax.tick_params(axis="y", length=0, pad=7)
    name_rows(ax, names)
    margin = max(0.6, 2 - len(names) / 2)
    ax.set(xlim=(0, 1.05 * max(1, total.max())), ylim=(len(names) - 1 + margin, -margin))
    return entries


def _point_style(size: int) -> dict[str, Any]:
    return {
        "s": float(np.clip(4000 / max(size, 1), 6, 28)),
        "alpha": 0.8 if size <= _MOST_VECTOR_POINTS else 0.55,
        "linewidths": 0,
        "rasterized": size > _MOST_VECTOR_POINTS,
    }


def _check(table: pd.DataFrame, columns: Sequence[str], call: str) -> None:
    if not isinstance(table, pd.DataFrame):
        raise CrosstopicError(
            f"this plot needs the table from {call}, not a {type(table).__name__}"
        )
    if lacking := [name for name in columns if name not in table]:
        raise CrosstopicError(f"the table has no {lacking[0]!r}; make it with {call}")
    if table.empty:
        raise CrosstopicError("the table has no rows to plot")
