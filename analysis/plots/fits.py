"""Plots of a fit: its traces, its topics by language, and its documents."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.chains import mean_error
from crosstopic.analysis.diagnostics.monitors import FIXED_CVL, TOP_WORD_CVL
from crosstopic.analysis.exploration.neighbours import tsne
from crosstopic.analysis.measures.inputs import shown_estimate, topic_shares
from crosstopic.analysis.plots.style import (
    GREY,
    add_legend,
    colour,
    marker,
    name_columns,
    prepared,
    shortened,
)
from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    KEEPABLE,
    Floats,
    fit_state,
    given_names,
    normalised,
    sweep_estimate,
    whole_number,
)
from crosstopic.models.internal import Indices, document_lengths

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GROUPS = 14
_MOST_TICKS = 25
_CVL_LABELS = {TOP_WORD_CVL: "mean CVL of top words", FIXED_CVL: "mean CVL of fixed pairs"}


def plot_trace(
    result: Fit, name: str = "log_joint", *, burn_in: int = 0, ax: "Axes | None" = None
) -> "Axes":
    """Plot a variable of `Fit.trace` by sweep, a line for each chain, after ``burn_in`` sweeps.

    The log joint is shown per token. A variable with a value for each topic, such as η, gets a
    line for each topic of `Fit.reference_chain`.
    """
    sweeps, values = _recorded(result, name, whole_number("burn_in", burn_in, 0))
    if name == "log_joint":
        name, values = "log joint per token", values / result.corpus.num_tokens
    labels = [f"chain {chain}" for chain in range(result.num_chains)]
    if values.ndim > 3:
        raise CrosstopicError(f"{name!r} is a matrix; plot a part of result.trace[{name!r}]")
    if values.ndim == 3:
        by_topic = values.shape[2] == result.num_topics
        labels = result.topic_names if by_topic else list(map(str, range(values.shape[2])))
        name = f"{name} in chain {result.reference_chain}"
        values = values[result.reference_chain].T
    ax, entries = prepared(ax, "sweep", name), []
    for position, own in enumerate(values):
        style: Any = {"marker": "o", "markersize": 2.5} if len(sweeps) < 30 else {}
        (line,) = ax.plot(sweeps, own, color=colour(position), linewidth=1.1, **style)
        entries.append((line, shortened(labels[position])))
    if 1 < len(entries) <= 7:
        add_legend(ax, entries)
    ax.ticklabel_format(useOffset=False)
    return ax


def plot_cvl(
    result: Fit,
    name: str | None = None,
    *,
    burn_in: int | None = None,
    chain: int | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Plot the CVL that `cvl_monitor` traced in one chain, with its running mean.

    CVL converges only in distribution, and keeps fluctuating. The mean runs over the draws after
    ``burn_in`` sweeps, by default the second half. Its band reaches two Monte Carlo errors to each
    side, and starts at the fourth draw. ``name`` is by default ``fixed_cvl`` if that was traced,
    and else ``cvl``.
    """
    sweep_estimate(result, chain)
    name = name or (FIXED_CVL if FIXED_CVL in fit_state(result).history.variables else TOP_WORD_CVL)
    sweeps, by_chain = _recorded(result, name)
    values = by_chain[result.reference_chain if chain is None else chain]
    if values.ndim > 1:
        raise CrosstopicError(f"{name!r} has a value for each topic; plot_trace draws that")
    first = len(sweeps) // 2
    if burn_in is not None:
        first = len(sweeps) - len(_recorded(result, name, whole_number("burn_in", burn_in, 0))[0])
    late = values[first:]
    means = np.cumsum(late) / np.arange(1, len(late) + 1)
    ax = prepared(ax, "sweep", _CVL_LABELS.get(name, name))
    (draws,) = ax.plot(sweeps, values, ".-", color=GREY, linewidth=0.7, markersize=2)
    (mean,) = ax.plot(sweeps[first:], means, color=colour(0), linewidth=1.8)
    entries: list[tuple[Any, str]] = [(draws, "each draw"), (mean, "running mean")]
    if len(late) >= 4:
        ends = np.unique(np.linspace(3, len(late) - 1, 25).round().astype(int))
        reach = 2 * np.array([mean_error(late[None, : end + 1]) for end in ends])
        low, high = means[ends] - reach, means[ends] + reach
        band = ax.fill_between(sweeps[first + ends], low, high, color=colour(0), alpha=0.25, lw=0)
        entries.append((band, "± 2 MC errors"))
        ax.text(
            0.98,
            0.95,
            f"{means[-1]:.4f} ± {reach[-1]:.4f}",
            color=colour(0),
            transform=ax.transAxes,
            ha="right",
            va="top",
            bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8},
        )
    add_legend(ax, entries)
    return ax


def plot_topic_shares(result: Fit, *, chain: int | None = None, ax: "Axes | None" = None) -> "Axes":
    """Plot each topic's share of each language's tokens, the largest topic first.

    Where a topic's marks lie far apart, it belongs to some languages more than to others.
    """
    counts = shown_estimate(result, chain).language_topic_counts()
    spoken = np.flatnonzero(counts.any(axis=1))
    shares = normalised(counts[spoken])
    order = np.argsort(-shares.mean(axis=0), kind="stable")
    shares, places = shares[:, order], np.arange(result.num_topics)
    numbered = result.num_topics <= _MOST_TICKS
    ax = prepared(ax, "topic" if numbered else "topics, by rank", "share of the language's tokens")
    ax.vlines(places + 1, shares.min(axis=0), shares.max(axis=0), color=GREY, lw=0.8, zorder=1)
    size, entries = float(np.clip(500 / result.num_topics, 4, 24)), []
    for position, own in zip(spoken.tolist(), shares, strict=True):
        marks = ax.scatter(places + 1, own, size, colour(position), marker=marker(position), lw=0)
        entries.append((marks, result.corpus.languages[position]))
    if names := given_names(result, chain):
        labels = [names.get(topic, str(topic) if numbered else "") for topic in order.tolist()]
        name_columns(ax, {place: label for place, label in enumerate(labels, 1) if label})
    elif numbered:
        ax.set_xticks(places + 1, [str(topic) for topic in order])
    ax.set_ylim(0, 1.08 * shares.max())
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    add_legend(ax, entries)
    return ax


def plot_tsne(
    result: Fit,
    documents: Documents | Corpus | None = None,
    *,
    by: str = "lang",
    max_documents: int = 2000,
    chain: int | None = None,
    seed: int = 0,
    ax: "Axes | None" = None,
) -> "Axes":
    """Map documents by t-SNE on the Hellinger distance of their topic shares.

    If knowledge transfers, the languages mingle and the labels form clusters. The map does not
    depend on ``by``, so two calls can be set side by side.

    Parameters
    ----------
    documents
        Unseen documents. By default, the training documents. Empty ones are left out.
    by
        The column that gives the colours, such as ``"lang"`` or ``"label"``. Past the 14 commonest
        values, the rest are grey.
    max_documents
        The size of the random sample that is drawn from more documents.
    """
    estimate = shown_estimate(result, chain)
    limit, seed = whole_number("max_documents", max_documents, 4), whole_number("seed", seed, 0)
    corpus = result.corpus if documents is None else result.corpus.encode(documents)
    frame, rows = corpus.documents, np.flatnonzero(document_lengths(corpus))
    if by not in frame:
        raise CrosstopicError(
            f"the documents have no {by!r}; they have {', '.join(map(str, frame))}"
        )
    if len(rows) > limit:
        rows = np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))
    if len(rows) < 4:
        raise CrosstopicError(f"t-SNE needs 4 documents with known words, and has {len(rows)}")
    if documents is None:
        shares = estimate.doc_topic(smooth=False)[rows]
    else:
        shares = topic_shares(estimate, corpus, rows, num_sweeps=100, seed=seed)
    if not np.ptp(shares, axis=0).any():
        raise CrosstopicError(
            "all documents have the same topic shares, so there is nothing to map"
        )
    points = tsne(shares, seed)
    ax = prepared(ax, "t-SNE 1", "t-SNE 2")
    ax.set(xticks=[], yticks=[])
    _scatter_groups(ax, points, frame[by].iloc[rows], corpus.languages if by == "lang" else ())
    return ax


def _scatter_groups(ax: "Axes", points: Floats, groups: pd.Series, known: tuple[str, ...]) -> None:
    """Draw the commonest groups in colour. Those that are ``known`` keep their usual colours."""
    names = groups.astype(str).where(groups.notna())
    shown = names.value_counts().index[:_MOST_GROUPS]
    shown = [name for name in known if name in shown] or list(shown)
    size, entries = float(np.clip(6000 / len(points), 7, 28)), []
    for position, name in enumerate(shown):
        style = known.index(name) if known else position
        x, y = points[(names == name).to_numpy(bool)].T
        marks = ax.scatter(x, y, size, colour(style), marker=marker(style), alpha=0.7, lw=0)
        entries.append((marks, shortened(name)))
    if (rest := ~names.isin(shown).to_numpy()).any():
        marks = ax.scatter(points[rest, 0], points[rest, 1], size, "#cbd2d9", lw=0, zorder=0)
        entries.append((marks, "(other or none)"))
    add_legend(ax, entries, beside=True)


def _recorded(result: Fit, name: str, burn_in: int = 0) -> tuple[Indices, Floats]:
    """Return the sweeps at which a variable was recorded, and its (chain, draw, ...) values."""
    history = fit_state(result).history
    names = [each for each in history.variables if each not in KEEPABLE]
    if name not in names:
        hint = "; fit with monitors=[cvl_monitor()]" if name == TOP_WORD_CVL else ""
        raise CrosstopicError(f"the trace has no {name!r}, only {', '.join(names)}{hint}")
    values = history.variables[name]
    kept = np.isfinite(values).all(axis=(0, *range(2, values.ndim))) & (history.draws > burn_in)
    if not kept.any():
        raise CrosstopicError(
            f"no draw of {name} was recorded after sweep {burn_in:,}; the fit has "
            f"{result.num_sweeps:,} sweeps, with "
            f"record_every={fit_state(result).options.record_every}"
        )
    return history.draws[kept], values[:, kept]
