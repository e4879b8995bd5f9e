"""The experiments on each topic's pairs of top words: Figures 2, 3 and 4 of Hao and Paul."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import pandas as pd

from crosstopic.analysis.comparison.grid import Grid, Job
from crosstopic.analysis.comparison.splits import count_links, given_split
from crosstopic.analysis.experiments.claims import correlation
from crosstopic.analysis.experiments.imbalance import balance, thin
from crosstopic.analysis.experiments.protocol import (
    PAPER_MODEL,
    PAPER_OPTIONS,
    LanguagePair,
    language_pairs,
    measured_sweeps,
    run_all,
    with_paper_priors,
)
from crosstopic.analysis.experiments.results import Experiment, finished
from crosstopic.analysis.measures.cooccurrence import coherence
from crosstopic.analysis.measures.definition import Measure, Trial
from crosstopic.analysis.measures.evaluation import evaluate
from crosstopic.analysis.measures.transfer_bound import transfer
from crosstopic.analysis.measures.word_pairs import given_pairs
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.internal import Documents, StrPath, make_folder
from crosstopic.inference import Fit
from crosstopic.inference.internal import Model, whole_number

_PAIR_COLUMNS = ["topic", "source_word", "target_word", "cvl", "error_term", "cnpmi"]
_PAIR_COLUMNS += ["inner_product", "crosslingual_entropy", "monolingual_entropy"]


def sampling(
    documents: Documents,
    *,
    reference: Documents | None = None,
    source: str | None = None,
    targets: str | Iterable[str] | None = None,
    model: Model = PAPER_MODEL,
    cardinality: int = 5,
    num_sweeps: int = 1000,
    measure_at: Iterable[int] | None = None,
    out: StrPath | None = None,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Experiment:
    """Follow CVL, its error term, CNPMI and their correlation as sampling proceeds (Figure 2).

    Parameters
    ----------
    documents
        Training documents. A ``split`` column is followed.
    reference
        Linked documents for CNPMI. By default the ``reference`` split, or else a seeded fifth of
        the training links, which then leave the training set.
    source, targets
        The source is paired with each target in a fit of their own. By default it is the first
        language, and they are the others.
    model
        By default the paper's PLTM, with K = 50, α = 1 and β = 0.01. Any model of the zoo that is
        given no ``alpha`` has the paper's 50 / K, and learns no prior unasked.
    cardinality
        C, the number of top words of each topic and language.
    measure_at
        The sweeps to measure at, beside the last. By default 1, 5, 20, 50, 200 and 500.
    out
        A folder for the tables and the figure.
    num_sweeps, store, executor, **options
        As in `compare`, but with five chains from a random start.
        Experiments with one ``store`` share their fits.

    Returns
    -------
    Experiment
        Its table has a row for each ``target``, ``sweep`` and ``chain``.
    """
    grid = Grid(store, executor=executor, **{**PAPER_OPTIONS, **options})
    model = with_paper_priors(model)
    sweeps, folder = measured_sweeps(num_sweeps, measure_at), make_folder(out) if out else None
    split = given_split(documents, reference)
    pairs = language_pairs(split, "reference", source, targets, grid)
    jobs = [Job(model, pair.corpus, sweeps, _on(pair, _means, cardinality)) for pair in pairs]
    tables = [
        pd.DataFrame({"target": pair.target, "sweep": sweep, **means})
        for pair, measured in zip(pairs, run_all(grid, jobs), strict=True)
        for sweep, means in measured.items()
    ]
    table = pd.concat(tables, ignore_index=True)
    return finished(Experiment("sampling", table, _sizes(pairs)), folder)


def downsampling(
    documents: Documents,
    *,
    lexicon: Lexicon,
    rates: Iterable[float] = (0.2, 0.4, 0.6, 0.8, 1.0),
    reference: Documents | None = None,
    source: str | None = None,
    targets: str | Iterable[str] | None = None,
    model: Model = PAPER_MODEL,
    cardinality: int = 5,
    num_sweeps: int = 1000,
    out: StrPath | None = None,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Experiment:
    """Thin the rarer word of each translation pair, and see what CNPMI loses (Figure 3).

    Parameters
    ----------
    lexicon
        The translation pairs. Add up several lexicons for several targets.
    rates
        The shares ρ of the rarer word's tokens that stay. The rest is as in `sampling`.

    Returns
    -------
    Experiment
        Its table has a row for each ``target``, ``rate`` and ``chain``. ``balance`` is the mean of
        ln n* / n over the translation pairs.
    """
    grid = Grid(store, executor=executor, **{**PAPER_OPTIONS, **options})
    model = with_paper_priors(model)
    sweeps, folder = measured_sweeps(num_sweeps, ()), make_folder(out) if out else None
    if not isinstance(lexicon, Lexicon):
        raise CrosstopicError(
            f"downsampling needs a lexicon from read_lexicon, not {lexicon!r:.40}"
        )
    rates, split = _checked_rates(rates), given_split(documents, reference)
    pairs = language_pairs(split, "reference", source, targets, grid)
    jobs, labels, counts = [], [], []
    for pair in pairs:
        words = given_pairs(pair.corpus, lexicon, (pair.source, pair.target)).words
        counts.append(len(words))
        measure = _on(pair, _means, cardinality)
        for rate in rates:
            corpus = thin(pair.corpus, words, rate, grid.seed)
            jobs.append(Job(model, corpus, sweeps, measure))
            about = {"tokens": corpus.num_tokens, "balance": balance(corpus, words)}
            labels.append({"target": pair.target, "rate": rate, **about})
    tables = [
        pd.DataFrame({**own, **measured[num_sweeps]})
        for own, measured in zip(labels, run_all(grid, jobs), strict=True)
    ]
    table, sizes = pd.concat(tables, ignore_index=True), _sizes(pairs).assign(word_pairs=counts)
    return finished(Experiment("downsampling", table, sizes), folder)


def entropy(
    documents: Documents,
    *,
    reference: Documents | None = None,
    source: str | None = None,
    targets: str | Iterable[str] | None = None,
    model: Model = PAPER_MODEL,
    cardinality: int = 5,
    num_sweeps: int = 1000,
    out: StrPath | None = None,
    store: StrPath | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> Experiment:
    """Place each pair of top words by its crosslingual and monolingual entropy (Figure 4).

    The parameters are those of `sampling`. The model must transfer at exactly one level.

    Returns
    -------
    Experiment
        Its table has a row for each ``target``, ``chain`` and pair of words.
    """
    grid = Grid(store, executor=executor, **{**PAPER_OPTIONS, **options})
    model = with_paper_priors(model)
    sweeps, folder = measured_sweeps(num_sweeps, ()), make_folder(out) if out else None
    split = given_split(documents, reference)
    pairs = language_pairs(split, "reference", source, targets, grid)
    jobs = [Job(model, pair.corpus, sweeps, _on(pair, _top_pairs, cardinality)) for pair in pairs]
    tables = {
        pair.target: measured[num_sweeps]
        for pair, measured in zip(pairs, run_all(grid, jobs), strict=True)
    }
    table = pd.concat(tables, names=["target"]).reset_index("target").reset_index(drop=True)
    if table[["crosslingual_entropy", "monolingual_entropy"]].isna().any(axis=None):
        raise CrosstopicError(
            "both entropies exist only in a model that transfers at exactly one level, such as PLTM"
        )
    return finished(Experiment("entropy", table, _sizes(pairs)), folder)


def _on(pair: LanguagePair, measure: Callable[..., Any], cardinality: int) -> Callable[[Fit], Any]:
    cardinality = whole_number("cardinality", cardinality, 1)
    return partial(measure, pair.corpus.encode(pair.held_out), cardinality)


def _correlation(trial: Trial) -> float:
    return correlation(trial.transfer.assign(cnpmi=trial.coherence["cnpmi"]), "cvl", "cnpmi")


def _means(reference: Corpus, cardinality: int, result: Fit) -> dict[Any, Any]:
    """Return columns of every chain's means over its pairs of top words."""
    measures: Any = ["cvl", "error_term", "cnpmi", Measure("correlation", _correlation)]
    found = evaluate(result, measures, reference=reference, cardinality=cardinality, chain="each")
    return dict(found.by_chain.reset_index())


def _top_pairs(reference: Corpus, cardinality: int, result: Fit) -> pd.DataFrame:
    """Measure every chain's pairs of top words."""
    tables = []
    for chain in range(result.num_chains):
        table = coherence(result, reference, transfer(result, cardinality=cardinality, chain=chain))
        table.attrs = {}
        tables.append(table.assign(chain=chain)[["chain", *_PAIR_COLUMNS]])
    return pd.concat(tables)


def _sizes(pairs: Sequence[LanguagePair]) -> pd.DataFrame:
    return pd.DataFrame(
        pair.sizes() | {"reference_pairs": count_links(pair.held_out, pair.source, pair.target)}
        for pair in pairs
    )


def _checked_rates(rates: Any) -> list[float]:
    listed = list(rates) if isinstance(rates, Iterable) else []
    if not listed or not all(
        isinstance(rate, numbers.Real) and 0 < float(rate) <= 1 for rate in listed
    ):
        raise CrosstopicError(f"rates must be a list of numbers above 0 and up to 1, not {rates!r}")
    return sorted(set(map(float, listed)))
