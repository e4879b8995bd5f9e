"""Plots of effects, of topic shares by group and over time, and of wording."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crosstopic.analysis.covariates.estimates import (
    PREVALENCE_COLUMNS,
    effects,
    prevalence,
    ruler_of,
)
from crosstopic.analysis.covariates.wording import wording, wording_groups
from crosstopic.analysis.measures.inputs import as_list
from crosstopic.analysis.plots.style import (
    GREY,
    add_legend,
    colour,
    make_literal,
    marker,
    name_rows,
    prepared,
)
from crosstopic.analysis.prose import listed
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import Column, language_name
from crosstopic.inference import Fit
from crosstopic.inference.internal import given_names, topic_estimate
from crosstopic.models.internal import main_languages

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _MOST_LINES, _MOST_GROUPED, _MOST_TICKS = 15, 5, 8, 8
_NOTE_WIDTH = 80  # letters


def plot_effects(
    found: Fit | pd.DataFrame,
    formula: str | None = None,
    *,
    term: str | None = None,
    topics: Iterable[int] | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draw effects with their intervals. One on which the chains disagree is hollow and grey.

    Parameters
    ----------
    found, formula, options
        A table from `effects`, or a fit and what `effects` takes.
    term, topics
        What to draw. By default the 15 largest effects, of any term but the intercept.
    """
    table = (
        effects(found, formula, **options)
        if isinstance(found, Fit)
        else _checked(found, "estimate", "effects", options)
    )
    terms = table["term"].unique().tolist()
    if term is not None and term not in terms:
        raise CrosstopicError(f"there is no term {term!r}; they are {', '.join(terms):.300}")
    if term or len(terms) > 1:
        table = table[table["term"] == term] if term else table[table["term"] != "Intercept"]
    asked, labels = _of_topics(table, topics), _topic_labels(found, table)
    table = asked.dropna(subset="estimate")
    if topics is None:
        table = table.loc[table["estimate"].abs().nlargest(_MOST_ROWS).index]
    table, change = table.sort_values("estimate"), "Change in topic share"
    rows, terms = [labels[topic] for topic in table["topic"]], table["term"].unique()
    if len(terms) > 1:
        rows = [f"{row}  |  {own}" for row, own in zip(rows, table["term"], strict=True)]
    elif len(terms):
        change += f" with {terms[0]}"
    ax, entries = _tall(ax, len(rows) + 2, change), []
    _add_notes(ax, asked, asked["term"])
    ax.axvline(0, color=GREY, linewidth=0.8)
    agreed = (table["chains_agreeing"] == 1).to_numpy()
    for chosen, label, tone, face in (
        (agreed, "all chains agree", colour(0), colour(0)),
        (~agreed, "the chains disagree", GREY, "white"),
    ):
        if chosen.any():
            marks = _intervals(
                ax, table[chosen], "estimate", np.flatnonzero(chosen), tone, markerfacecolor=face
            )
            entries.append((marks, label))
    name_rows(ax, rows)
    if not agreed.all():
        add_legend(ax, entries)
    return ax


def plot_prevalence(
    found: Fit | pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    topics: Iterable[int] | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draw topic shares with their intervals: as lines over numbers or dates, or else as points.

    Parameters
    ----------
    found, by, options
        A table from `prevalence`, or a fit and what `prevalence` takes.
    topics
        By default those whose share varies most.
    """
    table = (
        prevalence(found, by or (), **options)
        if isinstance(found, Fit)
        else _checked(found, "share", "prevalence", options)
    )
    columns = [name for name in table if name not in PREVALENCE_COLUMNS]
    axis = next((name for name in columns if _positions(table[name]) is not None), None)
    others = [name for name in columns if name != axis]
    groups = (
        table[others].astype(str).agg(", ".join, axis=1) if others else pd.Series("", table.index)
    )
    asked = table = _of_topics(table.assign(_group=groups), topics)
    if topics is None:
        most = max(1, _MOST_LINES // groups.nunique()) if axis else _MOST_GROUPED
        topics = table.groupby("topic")["share"].std().fillna(0).nlargest(most).index
    table, labels = _of_topics(table, topics), _topic_labels(found, table)
    if axis is None:
        ax = _points(ax, table, labels, ", ".join(others))
    else:
        ax = _lines(ax, table, labels, axis)
    _add_notes(ax, asked, asked["_group"])
    return ax


def plot_wording(
    found: Fit | pd.DataFrame,
    by: str | None = None,
    *,
    topic: int | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draw each group's own words in one topic. One whose interval holds zero is hollow.

    Parameters
    ----------
    found, by, options
        A table from `wording`, or a fit and what `wording` takes.
    topic
        By default the one with the most words that surely set a group apart.
    """
    if not isinstance(found, Fit):
        table = _checked(found, "log_odds", "wording", options)
    elif by is None:
        raise CrosstopicError('name the column to compare, as in plot_wording(result, "party")')
    else:
        table = wording(found, by, **options)
    if table.empty:
        raise CrosstopicError("no word is common enough in a topic to be compared")
    if topic is not None and topic not in table["topic"].tolist():
        known = ", ".join(map(str, table["topic"].unique()))
        raise CrosstopicError(f"topic {topic!r} has no words to compare, unlike {known:.200}")
    topic = (table["lower"] > 0).groupby(table["topic"]).sum().idxmax() if topic is None else topic
    table, label = _of_topics(table, [topic]), _topic_labels(found, table)[topic]
    table = table.assign(_group=wording_groups(table))
    most = max(2, 2 * _MOST_ROWS // table["_group"].nunique())
    table = table.groupby("_group").head(most).iloc[::-1].reset_index(drop=True)
    ax, entries = _tall(ax, len(table) + 2, f"Log odds against the others, within {label}"), []
    ax.axvline(0, color=GREY, linewidth=0.8)
    for at, (group, rows) in enumerate(table.iloc[::-1].groupby("_group", sort=False)):
        marks = _intervals(ax, rows, "log_odds", rows.index, colour(at), marker=marker(at))
        unsure = rows[rows["lower"] <= 0]
        hollow: dict[str, Any] = {"marker": marker(at), "markerfacecolor": "white"}
        _intervals(ax, unsure, "log_odds", unsure.index, colour(at), **hollow)
        entries.append((marks, group))
    name_rows(ax, table["word"].tolist())
    add_legend(ax, entries, beside=len(entries) > 6)
    return ax


def with_labels(
    table: pd.DataFrame, result: Fit, chain: int | None = None, lang: str | None = None
) -> pd.DataFrame:
    """Return a table whose ``name`` is each topic's own, or else its number and top words."""
    return table.assign(name=table["topic"].map(_topic_labels(result, table, chain, lang)))


def _topic_labels(
    found: Fit | pd.DataFrame,
    table: pd.DataFrame,
    chain: int | None = None,
    lang: str | None = None,
) -> dict[int, str]:
    """Return each topic's name, or else its number and, given a fit, its top words."""
    if not isinstance(found, Fit):
        names = table["name"] if "name" in table else "topic " + table["topic"].astype(str)
        return dict(zip(table["topic"], names, strict=True))
    vocabulary = found.corpus.vocabulary
    lang = next(each for each in (lang, *main_languages(found.corpus)) if each and vocabulary[each])
    words = vocabulary[lang]
    best = topic_estimate(found, chain).top_words(found.corpus.languages.index(lang), 3)
    labels = {
        topic: f"{topic}: {' '.join(words[word] for word in row)}" for topic, row in enumerate(best)
    }
    return labels | dict(given_names(found, chain))


def _add_notes(ax: "Axes", table: pd.DataFrame, names: pd.Series) -> None:
    """Say under the axes which language was the ruler, and which named rows have no estimate."""
    if "note" not in table:
        return
    ruler = ruler_of(table)
    lines = [f"Languages are measured by the {language_name(ruler)} topics."] if ruler else []
    if "coded" in table and (coded := table["topic"][table["coded"] != ""].unique()).size:
        lines.append(f"The rows of topic {listed(map(str, coded))} estimate a sample's codes.")
    missing = table.assign(_name=names)[table["lower"].isna()]
    for note, own in missing.groupby("note", sort=False):
        what = textwrap.shorten(listed(own["_name"].unique()), 60, placeholder="…")
        if own["topic"].nunique() < table["topic"].nunique():
            what += f" in topic {listed(map(str, own['topic'].unique()))}"
        lines.append(f"No estimate for {what.strip() or 'some values'}: {note}.")
    text = "\n".join(textwrap.fill(line, _NOTE_WIDTH) for line in lines)
    place: dict[str, Any] = {
        "xycoords": ("axes fraction", ax.xaxis.label),
        "ha": "right",
        "va": "top",
    }
    below: dict[str, Any] = {"xytext": (0, -5), "textcoords": "offset points"}
    make_literal([ax.annotate(text, (1, 0), fontsize="small", **place, **below)])


def _lines(ax: "Axes | None", table: pd.DataFrame, labels: dict[int, str], axis: str) -> "Axes":
    ax, entries = prepared(ax, axis, "Mean share of a document"), []
    for at, ((topic, group), rows) in enumerate(table.groupby(["topic", "_group"], sort=False)):
        places = _positions(table[axis]).loc[rows.index]
        (line,) = ax.plot(
            places,
            rows["share"],
            color=colour(at),
            marker=marker(at),
            markersize=4,
            markevery=max(1, len(rows) // 10),
        )
        ax.fill_between(
            places, rows["lower"], rows["upper"], color=colour(at), alpha=0.18, linewidth=0
        )
        entries.append((line, f"{labels[topic]} ({group})" if group else labels[topic]))
    if pd.api.types.is_integer_dtype(table[axis]):
        ax.locator_params("x", integer=True)
    elif Column(table[axis]).kind == "period":
        names = table[axis].drop_duplicates()
        ticks = names.iloc[:: -(-len(names) // _MOST_TICKS)]
        ax.set_xticks(_positions(table[axis]).loc[ticks.index], ticks)
    ax.set_ylim(bottom=0)
    add_legend(ax, entries)
    return ax


def _points(ax: "Axes | None", table: pd.DataFrame, labels: dict[int, str], by: str) -> "Axes":
    topics, groups = pd.Index(table["topic"].unique()[::-1]), table.groupby("_group", sort=False)
    ax, entries = (
        _tall(ax, len(topics) * max(1, len(groups) / 3), f"Mean share of a document, by {by}"),
        [],
    )
    for at, (group, rows) in enumerate(groups):
        places = topics.get_indexer(rows["topic"]) + 0.7 * ((len(groups) - 1) / 2 - at) / len(
            groups
        )
        entries.append(
            (_intervals(ax, rows, "share", places, colour(at), marker=marker(at)), str(group))
        )
    for between in np.arange(len(topics) - 1) + 0.5:
        ax.axhline(between, color=GREY, linewidth=0.3)
    name_rows(ax, [labels[topic] for topic in topics])
    ax.set_xlim(left=0)
    add_legend(ax, entries, beside=len(entries) > 6)
    return ax


def _intervals(
    ax: "Axes", rows: pd.DataFrame, value: str, places: Any, tone: str, **style: Any
) -> Any:
    ax.hlines(places, rows["lower"], rows["upper"], color=tone, linewidth=1.4)
    return ax.plot(
        rows[value], places, linestyle="", color=tone, markersize=5, **{"marker": "o", **style}
    )[0]


def _tall(ax: "Axes | None", rows: float, label: str) -> "Axes":
    """Return the given axes, or those of a new figure with room for so many rows."""
    axes = prepared(ax, label, "")
    if ax is None:
        axes.figure.set_size_inches(7.2, min(1.4 + 0.3 * rows, 40))  # type: ignore[union-attr]
    return axes


def _positions(values: pd.Series) -> Any:
    """Return a column as numbers or dates, or None if it is to be drawn as categories."""
    column = Column(values)
    if column.kind == "category" or values.nunique() < 4:
        return None
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.start_time
    return column.values() if column.kind == "date" else pd.Series(column.numbers(), values.index)


def _of_topics(table: pd.DataFrame, topics: Iterable[int] | None) -> pd.DataFrame:
    chosen = table["topic"].unique().tolist() if topics is None else as_list(topics)
    if not chosen or not set(chosen) <= set(table["topic"]):
        raise CrosstopicError(f"topics must be some of the table's, not {topics!r:.60}")
    return pd.concat([table[table["topic"] == topic] for topic in dict.fromkeys(chosen)])


def _checked(table: Any, column: str, maker: str, options: dict[str, Any]) -> pd.DataFrame:
    for name in options.keys() - {"level"}:
        raise CrosstopicError(f"{name} does not apply to a finished table; give it to {maker}")
    if not isinstance(table, pd.DataFrame) or not {"topic", column, "lower", "upper"} <= set(table):
        raise CrosstopicError(f"a Fit or a table from {maker} is needed, not {table!r:.40}")
    return table.reset_index(drop=True)
