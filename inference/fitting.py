"""`fit`: from a program and a corpus to chains."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import StrPath, are_main, warn
from crosstopic.inference.planning import plan_run
from crosstopic.inference.results.carrying_over import carried_over
from crosstopic.inference.results.fits import Fit, chain_view
from crosstopic.inference.results.topics import TopicView, normalised
from crosstopic.inference.running.loop import drive, runner_for
from crosstopic.inference.running.options import Monitor, Options
from crosstopic.inference.running.starts import random_chain
from crosstopic.inference.running.stopping import stoppable
from crosstopic.inference.structure.checks import check_indices
from crosstopic.inference.structure.history import History
from crosstopic.inference.structure.tracing import Model

_SEGREGATED = 0.5


def fit(
    model: Model,
    corpus: Corpus,
    *,
    num_sweeps: int = 1000,
    num_chains: int = 4,
    seed: int = 0,
    init: str | Fit = "auto",
    moves: str | Iterable[str] | None = "auto",
    sampler: str = "collapsed",
    workers: int | None = None,
    record_every: int = 10,
    keep: Iterable[str] = (),
    monitors: Iterable[Monitor] = (),
    checkpoint: StrPath | None = None,
    checkpoint_every: int = 100,
    progress: bool | None = None,
    executor: Executor | None = None,
    until: str | None = None,
    hold_back: float = 0.0,
) -> Fit:
    """Sample a model's topics by exact Gibbs sweeps.

    Ctrl-C ends the run early with a warning, and returns the sweeps done so far.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.
    seed
        With the model, the corpus, ``init``, ``moves`` and ``sampler``, this decides every draw.
    init
        ``"random"``; ``"linked"`` to fit the linked documents first and then add the rest;
        ``"auto"`` to choose; or an earlier `Fit` with as many topics, on this or another corpus.
    moves
        What helps a chain out of a bad mode. ``"swap"`` renumbers one language's topics to suit
        the others'. ``"auto"`` takes each that can help the model, and ``"none"`` takes none.
    sampler
        ``"collapsed"`` does the most with one core. ``"partial"`` draws the topics' word
        probabilities too, so that a single chain spreads over all ``workers``.
    workers
        The number of threads, by default one for each core.
    record_every
        How many sweeps lie between two draws of the trace.
    keep
        ``"assignments"`` and ``"paths"`` put those of every token into the trace.
    monitors
        Functions from a one-chain `Fit` to ``{name: number or array}``, called at each recorded
        sweep. Their values go into the trace, with NaN where they give none.
    checkpoint, checkpoint_every
        A file that the fit is saved to after every so many sweeps, at the end, and on SIGTERM.
        While one run writes it, another is refused. An earlier fit in that file stays until this
        one has finished, which is meanwhile saved under the same name with ``.unfinished`` added.
    progress
        Whether to show a bar on standard error. By default, in a terminal or a notebook.
    executor
        A `concurrent.futures` executor that runs the chains in place of threads, or a Dask
        client. With that and the partial sampler, each worker holds a shard of every chain.
    until
        ``"settled"`` stops once no chain's log joint drifts any more, which is tested every 50
        sweeps from 200 on. ``num_sweeps`` is then the most that are run.
    hold_back
        The share, such as 0.2, of the links and of the words in the model's ``lexicon`` that the
        model is not given; without either, of the first language's word vectors.
        `crosstopic.analysis.alignment` then judges the topics by them.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(languages=["en", "de"])), num_sweeps=50)
    >>> result.top_words(3).shape
    (8, 2)
    """
    options = Options(
        num_sweeps,
        num_chains,
        seed,
        init,
        workers,
        record_every,
        keep,
        monitors,
        checkpoint,
        checkpoint_every,
        progress,
        executor,
        until=until,
        moves=moves,
        sampler=sampler,
        hold_back=hold_back,
    )
    return fit_with(model, corpus, options)


def fit_with(model: Model, corpus: Corpus, options: Options) -> Fit:
    """Do what `fit` does, with its options as one object."""
    run, init, num_chains = plan_run(model, corpus, options), options.init, options.num_chains
    with stoppable(options.checkpoint) as stop:
        runner = runner_for(run, options, stop, num_chains)
        if isinstance(init, Fit):
            chains = [carried_over(init, run, number) for number in range(num_chains)]
        else:
            chains = runner.start(run.seed, num_chains, init)
        if stop.is_set():  # a start that was cut short could not be resumed exactly
            raise KeyboardInterrupt
        run = replace(run, chains=tuple(chains), history=History.empty(num_chains))
        result = Fit(drive(run, options, runner, Fit))
    _warn_of_segregation(result)
    return result


def from_assignments(
    model: Model, corpus: Corpus, topics: ArrayLike, *, num_sweeps: int = 0, seed: int = 0
) -> Fit:
    """Return the fit whose (chain, token) topics are given, as if after ``num_sweeps``."""
    run = plan_run(model, corpus, Options(num_sweeps, seed=seed))
    chains = []
    for number, own in enumerate(np.atleast_2d(topics)):
        check_indices(own, corpus.num_tokens, run.layout.num_topics, "topic assignments")
        chains.append(replace(random_chain(run.layout, seed, number), topics=own.astype(np.uint16)))
    history = History.empty(len(chains))
    return Fit(replace(run, chains=tuple(chains), history=history, num_sweeps=run.planned_sweeps))


def chain_segregation(view: TopicView, languages: list[int] | None = None) -> float:
    """Return the largest total variation between two languages' shares of tokens by topic."""
    tokens = view.layout.tokens
    main = np.flatnonzero(are_main(np.bincount(tokens.document_languages, tokens.lengths > 0)))
    counts = view.language_topic_counts()[languages or main]
    shares = normalised(counts[counts.any(axis=1)])
    return float(np.abs(shares[:, None] - shares).sum(axis=2).max() / 2)


def _warn_of_segregation(result: Fit) -> None:
    if not result.forest.is_flat and (split := chain_segregation(chain_view(result))) > _SEGREGATED:
        warn(
            f"topics split by language (segregation {split:.2f}, where 1 means that none is "
            "shared); try a larger alpha and beta, a fuller lexicon, or some linked documents",
            stacklevel=3,
        )
