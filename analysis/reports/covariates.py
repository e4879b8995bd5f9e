"""A report's part on who talks about what: shares by language and by covariate, and effects."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic.analysis.covariates.estimates import (
    PREVALENCE_COLUMNS,
    SPLINE_UNIT,
    effects,
    formula_design,
    prevalence,
    ruler_of,
)
from crosstopic.analysis.covariates.selection import checked_mask
from crosstopic.analysis.covariates.wording import wording, wording_groups
from crosstopic.analysis.plots.covariates import plot_effects, plot_prevalence, with_labels
from crosstopic.analysis.prose import listed
from crosstopic.analysis.reports.measures import Measures
from crosstopic.corpus.internal import as_text, language_name
from crosstopic.models.internal import main_languages

_MOST_COLUMNS, _MOST_LANGUAGES = 4, 7
_MOST_TERMS, _MOST_VALUES = 12, 30  # in figures, and in a table


def measure_covariates(found: Measures, formula: str | None, **options: Any) -> None:
    """Estimate the effects of a formula, and the shares by each of its columns and by language.

    The options are ``where``, ``cluster`` and ``coded``.
    """
    result, found.formula = found.result, formula
    if found.chain is not None:
        found.notes.add("effects", "Effects rest on all chains, so a report of one chain has none")
        return
    columns, subset = [], {name: options[name] for name in ("where", "cluster")}
    found.num_chosen = int(checked_mask(result.corpus, options["where"]).sum())
    ruler: dict[str, Any] = options | {"source": found.source, "verdicts": found.alignment}
    if formula is not None:
        design = formula_design(result, formula, options["where"])
        columns = list(design.sources)
        estimate = partial(effects, result, formula, **ruler)
        found.effects = found.notes.attempt("effects", "effects", estimate)
        for column in [name for name in columns if design.kinds[name] == "category"][:1]:
            compare = partial(wording, result, column, **subset)
            if (table := found.notes.attempt("effects", "wording", compare)) is not None:
                found.wording[column] = table[table["lower"] > 0]
    if found.alignment is not None and len(main_languages(result.corpus)) <= _MOST_LANGUAGES:
        columns.insert(0, "lang")
    for column in list(dict.fromkeys(columns))[:_MOST_COLUMNS]:
        estimate = partial(prevalence, result, column, **ruler)
        if (table := found.notes.attempt("effects", f"shares by {column}", estimate)) is not None:
            found.prevalence[column] = table
    for table in (each for each in _tables(found) if "note" in each):
        for note, own in table[table["note"] != ""].groupby("note", sort=False):
            if (topics := own["topic"].unique()).size < result.num_topics:  # or it was warned of
                numbers = listed(map(str, topics))
                found.notes.add("effects", f"No comparison of languages on topic {numbers}: {note}")


def cluster_columns(found: Measures) -> list[str]:
    """Return the columns by which some table's documents were clustered."""
    clustered = (each for each in _tables(found) if "cluster" in each)
    return list(dict.fromkeys(each["cluster"].iloc[0] for each in clustered))


def coded_topics(found: Measures) -> list[tuple[int, str, str]]:
    """Return each coded topic with its column, and its agreement with the codes in words."""
    tables = [each[each["coded"] != ""] for each in _tables(found) if "coded" in each]
    rows = (each[["topic", "coded", "agreement"]].itertuples(False, None) for each in tables[:1])
    return list(dict.fromkeys(row for own in rows for row in own))


def own_words(found: Measures) -> dict[str, pd.DataFrame]:
    """Return by column a table of a topic's ``name``, a ``group``, and its ``word`` list."""
    tables = {}
    for column, table in found.wording.items():
        named = _labelled(found, table).assign(group=wording_groups(table))
        tables[column] = (
            named.groupby(["name", "group"], sort=False)["word"].agg(list).reset_index()
        )
    return tables


def uses_ruler(found: Measures) -> bool:
    """Tell whether some estimate compares languages, by the source's topics."""
    return any(map(ruler_of, _tables(found)))


def _tables(found: Measures) -> list[pd.DataFrame]:
    return [each for each in (found.effects, *found.prevalence.values()) if each is not None]


def effect_rows(found: Measures) -> pd.DataFrame | None:
    """Return the effects by term and size, with their ``words``, ``unit`` and ``digits``."""
    if (table := found.effects) is None:
        return None
    words, units = table.attrs["terms"], table.attrs["units"]
    rows = _labelled(found, table[table["term"] != "Intercept"])
    # Enough decimals of a percentage point to show the usual interval of a term.
    widths = (rows["upper"] - rows["lower"]).fillna(1).clip(1e-12, 0.1)
    rows = rows.assign(
        place=rows["term"].map(list(words).index),
        words=rows["term"].map(words),
        unit=rows["term"].map(units),
        digits=np.ceil(-np.log10(widths.groupby(rows["term"]).transform("median"))).astype(int) - 1,
        nonzero=(rows["lower"] > 0) | (rows["upper"] < 0),
    )
    return rows.sort_values(["place", "estimate"], ascending=[True, False])


def share_rows(found: Measures) -> dict[str, pd.DataFrame]:
    """Return the shares by each column that has few values, with each ``value`` as text."""
    tables = {}
    for column, table in found.prevalence.items():
        (name,) = (each for each in table if each not in PREVALENCE_COLUMNS)
        if table[name].nunique() <= _MOST_VALUES:
            values = table[name].map(language_name if column == "lang" else as_text)
            tables[column] = _labelled(found, table).assign(value=values)
    return tables


class Plot(NamedTuple):
    """What draws a figure on ``ax=``, and the inches of height that it needs."""

    draw: Callable[..., Any]
    height: float


def covariate_plots(found: Measures) -> Iterator[tuple[str, Plot]]:
    """Yield the name and the plot of each term of the effects, and of each table of shares."""
    if (table := found.effects) is not None:
        # The parts of a spline mean little alone, and the shares show their curve.
        terms = [term for term, unit in table.attrs["units"].items() if SPLINE_UNIT not in unit]
        height = 1.3 + 0.18 * min(found.result.num_topics, 15)
        labelled = _labelled(found, table)
        for term in terms[1 : _MOST_TERMS + 1]:
            yield f"of {term}", Plot(partial(plot_effects, labelled, term=term), height)
    for column, table in found.prevalence.items():
        yield f"by {column}", Plot(partial(plot_prevalence, _labelled(found, table)), 4)


def _labelled(found: Measures, table: pd.DataFrame) -> pd.DataFrame:
    return with_labels(table, found.result, lang=found.source)
