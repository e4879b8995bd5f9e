"""`report`: a fit's findings, topics, bounds and chains in one HTML file."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crosstopic.analysis.covariates.codes import Coded
from crosstopic.analysis.diagnostics.monitors import FIXED_CVL, TOP_WORD_CVL
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.analysis.plots import bounds as transfer_plots
from crosstopic.analysis.plots import fits as plots
from crosstopic.analysis.prose import counted, listed, quantity
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.analysis.reports.covariates import (
    cluster_columns,
    coded_topics,
    covariate_plots,
    own_words,
    uses_ruler,
)
from crosstopic.analysis.reports.findings import TONES, findings
from crosstopic.analysis.reports.measures import Measures, Target
from crosstopic.analysis.reports.methods import methods
from crosstopic.analysis.reports.pages import embed_figure, in_turn, render, write_page
from crosstopic.analysis.reports.topics import topic_context
from crosstopic.analysis.verdicts.grades import STEPS
from crosstopic.analysis.verdicts.sentences import readings
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.corpus.internal import Documents, StrPath, check_writable, language_name
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    fit_state,
    given_names,
    summary_of,
    sweep_estimate,
    whole_number,
)

_WORST_PAIRS = 8
_FEWEST_TOKENS = 5


@in_turn()
def report(
    result: Fit,
    path: StrPath,
    *,
    reference: Documents | Corpus | None = None,
    test: Documents | Corpus | None = None,
    pairs: Pairs | None = None,
    source: str | None = None,
    target: str | None = None,
    labels: Iterable[Any] | None = None,
    encoder: Encoder | None = None,
    formula: str | None = None,
    where: ArrayLike | None = None,
    cluster: str | None = None,
    coded: Coded | None = None,
    title: str | None = None,
    num_words: int = 10,
    examples: int = 2,
    delta: float = 0.05,
    chain: int | None = None,
    seed: int = 0,
) -> Path:
    """Write one HTML file about a fit, which works offline, and return its path.

    It opens with one graded verdict on transfer, and the topics. A section that cannot be computed
    says why. The file holds words, labels, and the ids and first 200 characters of each topic's
    example documents. With ``examples=0`` it holds no document's id or text.

    Parameters
    ----------
    reference
        Unseen linked documents, for CNPMI.
    test
        Unseen documents: with links for retrieval, with labels for Ben-David's bound, and with
        responses for the error of a supervised fit.
    pairs
        Translations, as evidence for `alignment`: a `Lexicon`, or a list for the first target.
    source, target
        By default the first language (for soft links, their source), and each of the others. The
        source's topics also measure the other languages, as in `effects`.
    labels, delta
        The classes to keep, and the probability with which a bound may fail, as in `adaptation`.
    encoder
        Further evidence for `alignment`, beside the pairs and the unseen documents.
    formula, where, cluster, coded
        For `effects`, by default with the model's own ``prevalence``. The formula's first
        category also gets its `wording`.
    title
        The page's heading.
    num_words
        How many words to show of each topic in each language.
    examples
        How many documents to quote for each topic in each language.
    chain
        One chain's last sweep, in place of the posterior.
    """
    if labels is not None and test is None:
        raise CrosstopicError("labels applies only with test documents")
    num_words, destination = whole_number("num_words", num_words, 1), check_writable(path)
    examples = whole_number("examples", examples, 0)
    found = take_measures(
        result,
        reference=reference,
        test=test,
        pairs=pairs,
        source=source,
        target=target,
        labels=labels,
        encoder=encoder,
        formula=formula,
        where=where,
        cluster=cluster,
        coded=coded,
        chain=chain,
        delta=delta,
        seed=seed,
    )
    return write_report(
        found, destination, title=title, num_words=num_words, examples=examples, delta=delta
    )


def write_report(
    found: Measures,
    destination: Path,
    *,
    title: str | None = None,
    num_words: int = 10,
    examples: int = 2,
    delta: float = 0.05,
) -> Path:
    """Write the page of measures that were taken with ``delta``."""
    result, chain = found.result, found.chain
    state, corpus = fit_state(result), result.corpus
    tables = [own.top_pairs for own in found.targets if own.top_pairs is not None]
    top_pairs = pd.concat(tables, ignore_index=True) if tables else None
    supervised = state.structure.response is not None
    said = findings(found)
    page = render(
        "report.html",
        title=title or f"{result.model_name} with {counted(result.num_topics, 'topic')}",
        language_names=listed(map(language_name, corpus.languages)),
        result=result,
        found=found,
        delta=delta,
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
        methods=methods(found),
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
    bounded = {
        language_name(own.lang): own.adaptation
        for own in found.targets
        if own.adaptation is not None and not np.isnan(own.adaptation.bound)
    }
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
        figures[name] = found.notes.attempt(
            "effects", "figure", partial(_embedded, plot, (6.4, 4.4))
        )
    return figures


def _embedded(plot: Callable[..., Any], *size: tuple[float, float]) -> str:
    return embed_figure(lambda ax: plot(ax=ax), *size)
