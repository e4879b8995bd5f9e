"""A report's part on who talks about what: shares by language and by covariate, and effects."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from crosstopic.analysis.covariates.estimates import (
    effects,
    formula_design,
    prevalence,
    ruler_of,
    terms_in_words,
)
from crosstopic.analysis.covariates.selection import checked_mask
from crosstopic.analysis.covariates.wording import wording, wording_groups
from crosstopic.analysis.plots.covariates import plot_effects, plot_prevalence, with_labels
from crosstopic.analysis.prose import listed
from crosstopic.analysis.reports.measures import Measures
from crosstopic.corpus.internal import language_name
from crosstopic.models.internal import main_languages

_MOST_COLUMNS, _MOST_LANGUAGES = 4, 7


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
        columns, found.terms = list(design.sources), terms_in_words(design)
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
        named = with_labels(table, found.result, lang=found.source)
        named = named.assign(group=wording_groups(table))
        tables[column] = (
            named.groupby(["name", "group"], sort=False)["word"].agg(list).reset_index()
        )
    return tables


def uses_ruler(found: Measures) -> bool:
    """Tell whether some estimate compares languages, by the source's topics."""
    return any(map(ruler_of, _tables(found)))


def _tables(found: Measures) -> list[pd.DataFrame]:
    return [each for each in (found.effects, *found.prevalence.values()) if each is not None]


def covariate_plots(found: Measures) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Yield the name and the plot of each table."""
    labelled = partial(with_labels, result=found.result, lang=found.source)
    if found.effects is not None:
        table = found.effects.assign(term=found.effects["term"].map(found.terms))
        yield "effects", partial(plot_effects, labelled(table))
    for column, table in found.prevalence.items():
        if column == "lang":
            table = table.assign(lang=table["lang"].map(language_name))
            table = table.rename(columns={"lang": "language"})
        yield f"by {column}", partial(plot_prevalence, labelled(table))
