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
from crosstopic.analysis.plots.curves import draw_curve, mark_values, positions
from crosstopic.analysis.plots.style import (
    GREY,
    add_legend,
    add_shared_legend,
    colour,
    in_percent,
    letters_across,
    make_literal,
    marker,
    name_rows,
    panels,
    prepared,
    shortened,
)
from crosstopic.analysis.prose import listed
from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import language_name
from crosstopic.inference import Fit
from crosstopic.inference.internal import given_names, in_a_line
from crosstopic.models.internal import main_languages

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS, _MOST_LINES, _MOST_GROUPED, _MOST_PANELS = 15, 5, 8, 48
_FEWEST_ROWS = 3  # of each term
_SHARE = "Share of a document (%)"
_NOT_IN_ALL = "†"


def plot_effects(
    found: Fit | pd.DataFrame,
    formula: str | None = None,
    *,
    term: str | None = None,
    topics: Iterable[int] | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draw effects in percentage points. One on which the chains disagree is hollow and grey.

    Each term has a panel, of which the first is returned, or on a given ``ax`` rows of its own.

    Parameters
    ----------
    found, formula, options
        A table from `effects`, or a fit and what `effects` takes.
    term, topics
        What to draw. By default the largest effects of each term but the intercept.
    """
    table = (
        effects(found, formula, **options)
        if isinstance(found, Fit)
        else _checked(found, "estimate", "effects", options)
    )
    table = table.assign(name=table["topic"].map(_topic_labels(found, table)))
    terms = _terms(table, term)
    if ax is None and len(terms) > 1:
        return effects_figure(table, topics, _new_figure()).axes[0]
    asked = _of_topics(table[table["term"].isin(terms)], topics)
    most = max(_FEWEST_ROWS, _MOST_ROWS // len(terms)) if topics is None else len(asked)
    names, parts = list[str](), []
    for each in terms[::-1]:
        own = asked[asked["term"] == each].dropna(subset="estimate")
        own = own.loc[own["estimate"].abs().nlargest(most).index].sort_values("estimate")
        parts.append(own.assign(_place=len(names) + np.arange(len(own))))
        names += [*map(shortened, own["name"]), *[_term_label(table, each)] * (len(terms) > 1)]
    label = _term_label(table, terms[0]) if len(terms) == 1 else "Change in a topic's share"
    ax, shown, entries = _tall(ax, len(names) + 2, label), pd.concat(parts), []
    is_cut = len(shown) < len(asked.dropna(subset="estimate"))
    left_out = [f"The {most} largest of {asked['topic'].nunique():,} topics."] * is_cut
    _add_notes(ax, [*left_out, *_notes(asked, asked["term"])])
    ax.axvline(0, color=GREY, linewidth=0.8)
    agreed = shown["chains_agreeing"] == 1
    for rows, meaning, tone, face in (
        (shown[agreed], "all chains agree", colour(0), colour(0)),
        (shown[~agreed], "the chains disagree", GREY, "white"),
    ):
        if len(rows):
            marks = _intervals(ax, rows, "estimate", rows["_place"], tone, markerfacecolor=face)
            entries.append((marks, meaning))
    name_rows(ax, names)
    for place, text in enumerate(ax.get_yticklabels()):
        text.set_fontweight("normal" if place in shown["_place"].to_numpy() else "bold")
    in_percent(ax.xaxis)
    if not agreed.all():
        add_legend(ax, entries)
    return ax


def effects_figure(table: pd.DataFrame, topics: Iterable[int] | None, figure: "Figure") -> "Figure":
    """Fill a figure with a panel for each term of a table from `effects`."""
    terms, topics = _terms(table, None), None if topics is None else as_list(topics)
    if len(terms) > _MOST_PANELS:
        raise CrosstopicError(f"{len(terms):,} terms are too many to draw; write a table")
    rows = min(_MOST_ROWS, table["topic"].nunique()) if topics is None else len(topics)
    axes = panels(figure, len(terms), 5, min(1 + 0.25 * rows, 40))
    for term, ax in zip(terms, axes, strict=True):
        plot_effects(table, term=term, topics=topics, ax=ax)
    return figure


def plot_prevalence(
    found: Fit | pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    topics: Iterable[int] | None = None,
    ax: "Axes | None" = None,
    **options: Any,
) -> "Axes":
    """Draw topic shares with their intervals: as lines over numbers or dates, or else as points.

    Without ``ax``, lines for several groups get a panel for each topic, and the first is returned.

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
    table = table.assign(name=table["topic"].map(_topic_labels(found, table)))
    grouped, axis = _grouped(table)
    if ax is None and axis is not None and grouped["_group"].nunique() > 1:
        return prevalence_figure(table, topics, _new_figure()).axes[0]
    most = _MOST_GROUPED if axis is None else max(1, _MOST_LINES // grouped["_group"].nunique())
    shown, notes = _chosen(grouped, topics, most)
    ax = _points(ax, shown) if axis is None else _lines(ax, shown, axis)
    _add_notes(ax, notes)
    return ax


def prevalence_figure(
    table: pd.DataFrame, topics: Iterable[int] | None, figure: "Figure"
) -> "Figure":
    """Fill a figure with a panel, or else a row of points, for each topic of a table of shares."""
    grouped, axis = _grouped(table)
    shown, notes = _chosen(grouped, topics, _MOST_PANELS)
    groups = shown["_group"].unique().tolist()
    each_topic = shown.groupby("topic", sort=topics is None)
    if axis is None:
        (ax,) = panels(figure, 1, 7, min(0.8 + 0.3 * len(each_topic) * max(1, len(groups) / 3), 40))
        _add_notes(_points(ax, shown), notes)
        return figure
    places, entries = positions(shown[axis]), {}
    for (_, own), ax in zip(each_topic, panels(figure, len(each_topic), 3, 2.1), strict=True):
        prepared(ax, axis, _SHARE * ax.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        make_literal([ax.set_title(own["name"].iloc[0], fontsize="medium", loc="left")])
        for group, rows in own.groupby("_group", sort=False):
            entries[str(group)] = draw_curve(ax, rows, places, groups.index(group))
        _finish_curves(ax, shown[axis], places)
    if len(groups) > 1:
        add_shared_legend(figure, [(line, group) for group, line in entries.items()])
    make_literal([figure.supxlabel(_wrapped(notes, figure), fontsize="small")])
    return figure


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
    """Return each topic's name, or else its number and, given a fit, its source's top words."""
    if not isinstance(found, Fit):
        names = table["name"] if "name" in table else "topic " + table["topic"].astype(str)
        return dict(zip(table["topic"], names, strict=True))
    sources = lang, table.attrs.get("source"), ruler_of(table), *main_languages(found.corpus)
    lang = next(each for each in sources if each and found.corpus.vocabulary.get(each))
    words = found.top_words(3, chain)[lang]
    labels = {topic: f"{topic}: {in_a_line(own)}" for topic, own in enumerate(words)}
    return labels | dict(given_names(found, chain))


def _new_figure() -> "Figure":
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained")


def _terms(table: pd.DataFrame, term: str | None) -> list[str]:
    """Return the term that was asked for, or else all but the intercept."""
    terms = table["term"].unique().tolist()
    if term is not None and term not in terms:
        raise CrosstopicError(f"there is no term {term!r}; they are {', '.join(terms):.300}")
    return [term] if term else [each for each in terms if each != "Intercept"] or terms


def _term_label(table: pd.DataFrame, term: str) -> str:
    """Spell a term out with its unit, which a table from a file no longer has."""
    words = table.attrs.get("terms", {}).get(term, term)
    unit = table.attrs.get("units", {}).get(term, "points")
    return f"{textwrap.fill(words, 40)}\n({textwrap.fill(f'percentage {unit}', 40)})"


def _grouped(table: pd.DataFrame) -> tuple[pd.DataFrame, str | None]:
    """Return the column to draw curves over, if any, and the others' values as ``_group``."""
    columns = [name for name in table if name not in PREVALENCE_COLUMNS]
    axis = next((name for name in columns if positions(table[name]) is not None), None)
    cells = table[[name for name in columns if name != axis]].astype(str)
    if "lang" in cells:
        cells["lang"] = cells["lang"].map(language_name)
    return table.assign(_group=cells.agg(", ".join, axis=1) if cells.size else ""), axis


def _chosen(
    table: pd.DataFrame, topics: Iterable[int] | None, most: int
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of the given topics, or else of those that vary most, and their notes."""
    shown = asked = _of_topics(table, topics)
    notes = _notes(asked, asked["_group"])
    if topics is None:
        spread = table.groupby("topic")["share"].std().fillna(0)
        shown = _of_topics(table, spread.nlargest(most).index)
        if len(spread) > most:
            notes.insert(0, f"Of {len(spread):,} topics, the {most} whose share varies most.")
    lacking = shown["topic"].isin(shown["topic"][shown["chains_agreeing"] < 1])
    if lacking.any():
        notes.append(f"{_NOT_IN_ALL} The chains disagree: not all have this topic.")
    names = shown["name"].map(shortened)
    return shown.assign(name=names.mask(lacking, names + f" {_NOT_IN_ALL}")), notes


def _notes(table: pd.DataFrame, names: pd.Series) -> list[str]:
    """Say which language was the ruler, and which named rows have no estimate."""
    ruler = ruler_of(table)
    lines = [f"Languages are measured by the {language_name(ruler)} topics."] if ruler else []
    if "coded" in table and (coded := table["topic"][table["coded"] != ""].unique()).size:
        lines.append(f"The rows of topic {listed(map(str, coded))} estimate a sample's codes.")
    missing = table.assign(_name=names)[table["lower"].isna()]
    for note, own in missing.groupby("note", sort=False) if "note" in table else ():
        what = textwrap.shorten(listed(own["_name"].unique()), 60, placeholder="…")
        if own["topic"].nunique() < table["topic"].nunique():
            what += f" in topic {listed(map(str, own['topic'].unique()))}"
        lines.append(f"No estimate for {what.strip() or 'some values'}: {note}.")
    return lines


def _wrapped(lines: Iterable[str], figure: Any, most: int = 200) -> str:
    return "\n".join(textwrap.fill(line, min(letters_across(figure), most)) for line in lines)


def _add_notes(ax: "Axes", lines: list[str]) -> None:
    """Write some lines under the axes."""
    if not lines:
        return
    place: dict[str, Any] = {"xycoords": ("axes fraction", ax.xaxis.label), "ha": "right"}
    below: dict[str, Any] = {"xytext": (0, -5), "textcoords": "offset points", "va": "top"}
    text = _wrapped(lines, ax.figure, 70)
    make_literal([ax.annotate(text, (1, 0), fontsize="small", **place, **below)])


def _lines(ax: "Axes | None", table: pd.DataFrame, axis: str) -> "Axes":
    ax, places, entries = prepared(ax, axis, _SHARE), positions(table[axis]), []
    for at, ((_, group), rows) in enumerate(table.groupby(["topic", "_group"], sort=False)):
        name = rows["name"].iloc[0]
        entries.append((draw_curve(ax, rows, places, at), f"{name} ({group})" if group else name))
    _finish_curves(ax, table[axis], places)
    add_legend(ax, entries)
    return ax


def _finish_curves(ax: "Axes", values: pd.Series, places: pd.Series) -> None:
    mark_values(ax, values, places)
    in_percent(ax.yaxis)
    ax.set_ylim(bottom=0)


def _points(ax: "Axes | None", table: pd.DataFrame) -> "Axes":
    names = table.groupby("topic", sort=False)["name"].first().iloc[::-1]
    groups, entries = table.groupby("_group", sort=False), []
    ax = _tall(ax, len(names) * max(1, len(groups) / 3), _SHARE)
    for at, (group, rows) in enumerate(groups):
        shift = 0.7 * ((len(groups) - 1) / 2 - at) / len(groups)
        places = names.index.get_indexer(pd.Index(rows["topic"])) + shift
        marks = _intervals(ax, rows, "share", places, colour(at), marker=marker(at))
        entries.append((marks, shortened(str(group))))
    for between in np.arange(len(names) - 1) + 0.5:
        ax.axhline(between, color=GREY, linewidth=0.3)
    name_rows(ax, names.tolist())
    in_percent(ax.xaxis)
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
    axes.xaxis.label.set(x=1, ha="right")  # where long names of rows leave it room
    if ax is None:
        axes.figure.set_size_inches(7.2, min(1.4 + 0.3 * rows, 40))  # type: ignore[union-attr]
    return axes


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
