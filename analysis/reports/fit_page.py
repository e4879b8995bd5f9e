"""`report`: a fit's findings, topics, bounds and chains in one HTML file."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.monitors import FIXED_CVL, TOP_WORD_CVL
from crosstopic.analysis.measures.domain_adaptation import Adaptation
from crosstopic.analysis.plots import bounds as transfer_plots
from crosstopic.analysis.plots import fits as plots
from crosstopic.analysis.prose import counted, listed, quantity
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.covariates import (
    cluster_columns,
    coded_topics,
    covariate_plots,
    own_words,
    share_rows,
    uses_ruler,
)
from crosstopic.analysis.reports.findings import TONES, findings
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.reports.methods import methods
from crosstopic.analysis.reports.options import MeasureOptions
from crosstopic.analysis.reports.pages import embed_figure, in_turn, render, write_page
from crosstopic.analysis.reports.recipe import Recipe, recipe
from crosstopic.analysis.reports.references import references
from crosstopic.analysis.reports.topics import topic_context
from crosstopic.analysis.verdicts.grades import STEPS
from crosstopic.analysis.verdicts.sentences import amount, readings
from crosstopic.corpus.internal import (
    Source,
    StrPath,
    by_kind,
    call_of,
    check_writable,
    language_name,
    takes,
)
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    Step,
    fit_state,
    given_names,
    outer_step,
    recorded_as,
    summary_of,
    sweep_estimate,
    whole_number,
)

_WORST_PAIRS = 8
_FEWEST_TOKENS = 5


@in_turn()
@takes(MeasureOptions)
def report(
    result: Fit,
    path: StrPath,
    *,
    title: str | None = None,
    num_words: int = 10,
    examples: int = 2,
    **options: Any,
) -> Path:
    """Write one HTML file about a fit, which works offline, and return its path.

    It opens with one graded verdict on transfer, and the topics. A section that cannot be computed
    says why. The file holds the vocabulary, labels, and the ids and first 200 characters of each
    topic's example documents. With ``examples=0`` it holds no document's id or text, and its search
    knows no rare word.

    Parameters
    ----------
    title
        The page's heading.
    num_words
        How many words to show of each topic in each language.
    examples
        How many documents to quote for each topic in each language.

    Other Parameters
    ----------------
    {options}
    """
    destination, (options,) = check_writable(path), by_kind(options, MeasureOptions)
    page: dict[str, Any] = {
        "title": title,
        "num_words": whole_number("num_words", num_words, 1),
        "examples": whole_number("examples", examples, 0),
    }
    call = call_of("report", Source("result"), Source(repr(destination.name)), **options, **page)
    with recorded_as(lambda: Step(call.text, call.inputs)):
        return write_report(take_measures(result, **options), destination, **page)


def write_report(
    found: Measures,
    destination: Path,
    *,
    title: str | None = None,
    num_words: int = 10,
    examples: int = 2,
) -> Path:
    """Write the page of some measures."""
    result, chain = found.result, found.chain
    state, corpus = fit_state(result), result.corpus
    tables = [own.top_pairs for own in found.targets if own.top_pairs is not None]
    top_pairs = pd.concat(tables, ignore_index=True) if tables else None
    supervised = state.structure.response is not None
    said, paragraph = findings(found), methods(found)
    page = render(
        "report.html",
        title=title or f"{result.model_name} with {counted(result.num_topics, 'topic')}",
        language_names=listed(map(language_name, corpus.languages)),
        result=result,
        found=found,
        tones=TONES,
        quantity=quantity,
        findings=[each for each in said if each.leading],
        supporting={each.badge: each for each in said if not each.leading},
        readings=readings,
        steps=STEPS,
        coded=coded_topics(found),
        own_words=own_words(found),
        uses_ruler=uses_ruler(found),
        clusters=cluster_columns(found),
        levels=sweep_estimate(result).transfer_levels,
        methods=paragraph,
        references=references(paragraph),
        recipe=_recipe(result),
        software=state.software,
        amount=amount,
        shares=share_rows(found),
        adaptations=_adaptations(found),
        **topic_context(found, top_pairs, examples),
        topic_names=given_names(result, chain),
        top_words=result.top_words(num_words, chain),
        worst={own.lang: _worst_pairs(own) for own in found.targets},
        coefficients=result.coefficients(min(num_words, 6), chain) if supervised else None,
        classes=_class_topics(result, min(num_words, 6), chain),
        figures=_figures(found, top_pairs),
        about=summary_of(result, chain),
    )
    return write_page(destination, page)


def _recipe(result: Fit) -> Recipe | None:
    """Return the steps of the fit, if they are known, and then that of this report."""
    if not (steps := fit_state(result).steps_as_run):
        return None
    own = outer_step()
    return recipe(steps if own is None or own.code == steps[-1].code else (*steps, own))


def _adaptations(found: Measures) -> dict[str, Adaptation]:
    """Return each target's bound, with the error that the verdict has, so that it has one value."""
    bounds = {}
    for own in found.targets:
        if (bound := own.adaptation) is not None:
            test = own.verdict.evidence.classifier
            error = bound.target_risk if test is None else test.target_error
            bounds[language_name(own.lang)] = replace(bound, target_risk=error)
    return bounds


def _class_topics(result: Fit, num_words: int, chain: int | None) -> pd.DataFrame | None:
    """Return each class's best topic, and up to two more that surely speak for it."""
    if fit_state(result).structure.labels is None:
        return None
    table = result.coefficients(num_words, chain)
    ranks = np.arange(len(table)) % result.num_topics
    return table[(ranks == 0) | ((ranks < 3) & (table["lower"] > 0))]


def _worst_pairs(own: Target) -> pd.DataFrame | None:
    """Return the given translations of highest CVL, of words that are not too rare to tell."""
    if own.translations is None or not own.translations.independent:
        return None
    table = own.translations.pairs
    table = table[np.minimum(table["n_source"], table["n_target"]) >= _FEWEST_TOKENS]
    # A dictionary lists rare senses too, so a pair fails only if neither word has a better one.
    best = [table.groupby(side)["cvl"].transform("min") for side in ("source_word", "target_word")]
    table = table[(table["cvl"] == best[0]) & (table["cvl"] == best[1])]
    return table.nlargest(_WORST_PAIRS, "cvl") if len(table) else None


def _figures(found: Measures, top_pairs: pd.DataFrame | None) -> dict[str, str | None]:
    """Draw the figures that there is something to draw for."""
    result, history = found.result, fit_state(found.result).history
    wanted: dict[str, tuple[str, Callable[..., Any]]] = {}
    if top_pairs is not None:
        if "lang" not in found.prevalence:
            wanted["shares"] = (
                "effects",
                partial(plots.plot_topic_shares, result, chain=found.chain),
            )
        wanted["bound"] = "bounds", partial(transfer_plots.plot_transfer_bound, top_pairs)
        wanted["entropy"] = "bounds", partial(transfer_plots.plot_entropy, top_pairs)
        if "cnpmi" in top_pairs:
            wanted["cnpmi"] = "bounds", partial(transfer_plots.plot_cvl_cnpmi, top_pairs)
    bounded = {name: own for name, own in _adaptations(found).items() if not np.isnan(own.bound)}
    if bounded:
        wanted["adaptation"] = "adaptation", partial(transfer_plots.plot_adaptation_bound, bounded)
    if len(history.draws) > 1:
        wanted["trace"] = "convergence", partial(plots.plot_trace, result)
        if FIXED_CVL in history.variables or TOP_WORD_CVL in history.variables:
            wanted["cvl"] = "convergence", partial(plots.plot_cvl, result, chain=found.chain)
    if found.convergence is not None and len(found.convergence.summary):
        burn_in = int(history.draws[len(history.draws) // 2 - 1])
        wanted["late"] = "convergence", partial(plots.plot_trace, result, burn_in=burn_in)
    figures = {
        name: found.notes.attempt(section, "figure", partial(_embedded, plot))
        for name, (section, plot) in wanted.items()
    }
    for name, plot in covariate_plots(found):
        figures[name] = found.notes.attempt("effects", "figure", partial(_embedded, *plot))
    return figures


def _embedded(plot: Callable[..., Any], *height: float) -> str:
    return embed_figure(lambda ax: plot(ax=ax), *height)
