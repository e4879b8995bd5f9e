"""`report`: a fit's findings, topics, bounds and chains in one HTML file."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.monitors import FIXED_CVL, TOP_WORD_CVL
from crosstopic.analysis.diagnostics.topic_alignment import topic_marks
from crosstopic.analysis.exploration.topic_tables import top_words
from crosstopic.analysis.measures.inputs import quiet_posterior
from crosstopic.analysis.measures.quality import topic_quality
from crosstopic.analysis.measures.word_pairs import Pairs
from crosstopic.analysis.plots import bounds as transfer_plots
from crosstopic.analysis.plots import fits as plots
from crosstopic.analysis.reports.contents import Measures, Target, take_measures
from crosstopic.analysis.reports.covariates import covariate_plots
from crosstopic.analysis.reports.findings import TONES, findings, listed
from crosstopic.analysis.reports.pages import (
    counted,
    embed_figure,
    in_turn,
    language_name,
    render,
    write_page,
)
from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.corpus.internal import Documents, StrPath, check_writable
from crosstopic.inference import Fit
from crosstopic.inference.internal import (
    given_names,
    run_of,
    summary_rows,
    topic_view,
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
    title: str | None = None,
    num_words: int = 10,
    delta: float = 0.05,
    chain: int | None = None,
    seed: int = 0,
) -> Path:
    """Write one HTML file about a fit, which works offline, and return its path.

    It opens with the findings in plain words. A section that cannot be computed says why. The file
    holds words and labels, but no document's text.

    Parameters
    ----------
    reference
        Unseen linked documents, for CNPMI.
    test
        Unseen documents: with links for retrieval, with labels for Ben-David's bound, and with
        responses for the error of a supervised fit.
    pairs
        Translations that the model has not seen, for `transfer_verdict`: a `Lexicon`, or a list for
        the first target. Without them, pairs are found in ``reference`` and ``test``.
    source, target
        By default the first language (for soft links, their source), and each of the others.
    labels, delta
        The classes to keep, and the probability with which a bound may fail, as in `adaptation`.
    encoder
        Further evidence for `alignment`, beside the pairs and the unseen documents.
    formula
        For `effects`. By default the model's own ``prevalence``.
    title
        The page's heading.
    num_words
        How many words to show of each topic in each language.
    chain
        One chain's last sweep, in place of the posterior.
    """
    if labels is not None and test is None:
        raise CrosstopicError("labels applies only with test documents")
    num_words, destination = whole_number("num_words", num_words, 1), check_writable(path)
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
        chain=chain,
        delta=delta,
        seed=seed,
    )
    return write_report(found, destination, title=title, num_words=num_words, delta=delta)


def write_report(
    found: Measures,
    destination: Path,
    *,
    title: str | None = None,
    num_words: int = 10,
    delta: float = 0.05,
) -> Path:
    """Write the page of measures that were taken with ``delta``."""
    result, chain = found.result, found.chain
    run, corpus = run_of(result), result.corpus
    tables = [own.top_pairs for own in found.targets if own.top_pairs is not None]
    top_pairs = pd.concat(tables, ignore_index=True) if tables else None
    supervised = run.layout.structure.response is not None
    page = render(
        "report.html",
        title=title or f"{result.model_name} with {counted(result.num_topics, 'topic')}",
        language_names=listed(map(language_name, corpus.languages)),
        result=result,
        found=found,
        delta=delta,
        tones=TONES,
        findings=findings(found),
        topics=_topic_figures(found, top_pairs),
        posterior=quiet_posterior(result),
        topic_names=given_names(result, chain),
        top_words=top_words(result, num_words, chain),
        worst={own.lang: _worst_pairs(own) for own in found.targets},
        coefficients=result.coefficients(min(num_words, 6), chain) if supervised else None,
        classes=_class_topics(result, min(num_words, 6), chain),
        figures=_figures(found, top_pairs),
        about=summary_rows(run, result.log_joint, result.best_chain),
    )
    return write_page(destination, page)


def _class_topics(result: Fit, num_words: int, chain: int) -> pd.DataFrame | None:
    """Return each class's best topic, and up to two more that surely speak for it."""
    if run_of(result).layout.structure.labels is None:
        return None
    table = result.coefficients(num_words, chain)
    ranks = np.arange(len(table)) % result.num_topics
    return table[(ranks == 0) | ((ranks < 3) & (table["lower"] > 0))]


def _topic_figures(found: Measures, top_pairs: pd.DataFrame | None) -> pd.DataFrame:
    """Return a row per topic: its share of the tokens, and its means over all targets' pairs."""
    result = found.result
    counts = topic_view(result, found.chain).language_topic_counts().sum(axis=0)
    table = pd.DataFrame({"share": counts / counts.sum()})
    if top_pairs is not None:
        table = table.join(
            top_pairs.groupby("topic")[top_pairs.columns.intersection(["cvl", "cnpmi"])].mean()
        )
    table["npmi"] = topic_quality(result, chain=found.chain).groupby("topic")["npmi"].mean()
    if found.alignment is not None:
        table["alignment"] = topic_marks(found.alignment)
    if result.num_chains > 1:
        posterior = quiet_posterior(result)
        own = posterior.matching[found.sweep_chain]
        table["stability"] = pd.Series(posterior.stability, own)
        table["recurring"] = pd.Series(posterior.recurring, own)
    return table


def _worst_pairs(own: Target) -> dict[str, Any] | None:
    """Return the pairs of highest CVL. A rare word's CVL is mostly noise, so those come last."""
    translations = own.verdict is not None and own.verdict.num_pairs >= _WORST_PAIRS
    table = own.verdict.pairs if own.verdict is not None and translations else own.top_pairs
    if table is None:
        return None
    table = table.drop_duplicates(["source_word", "target_word"])
    rare = np.minimum(table["n_source"], table["n_target"]) < _FEWEST_TOKENS
    chosen = table.iloc[np.lexsort((-table["cvl"], rare))[:_WORST_PAIRS]]
    kind = "likely translations" if own.pairs_were_found else "given translations"
    kind = kind if translations else "top words of a topic, not translations"
    return {"kind": kind, "pairs": chosen.sort_values("cvl", ascending=False)}


def _figures(found: Measures, top_pairs: pd.DataFrame | None) -> dict[str, str | None]:
    """Draw the figures that there is something to draw for."""
    result, history = found.result, run_of(found.result).history
    wanted: dict[str, tuple[str, Callable[..., Any]]] = {}
    if top_pairs is not None:
        wanted["shares"] = "topics", partial(plots.plot_topic_shares, result, chain=found.chain)
        wanted["bound"] = "bounds", partial(transfer_plots.plot_transfer_bound, top_pairs)
        wanted["entropy"] = "bounds", partial(transfer_plots.plot_entropy, top_pairs)
        if "cnpmi" in top_pairs:
            wanted["cnpmi"] = "topics", partial(transfer_plots.plot_cvl_cnpmi, top_pairs)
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
        name: found.attempt(section, "figure", partial(_embedded, plot))
        for name, (section, plot) in wanted.items()
    }
    for name, plot in covariate_plots(found):
        figures[name] = found.attempt("effects", "figure", partial(_embedded, plot, (6.4, 4.4)))
    return figures


def _embedded(plot: Callable[..., Any], *size: tuple[float, float]) -> str:
    return embed_figure(lambda ax: plot(ax=ax), *size)
