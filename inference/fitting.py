"""`fit`: from a program and a corpus to chains."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crosstopic.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, CrosstopicWarning
from crosstopic.inference.checks import check_indices, whole_number
from crosstopic.inference.driver import Monitor, Options, PathLike, drive
from crosstopic.inference.history import KEEPABLE, History
from crosstopic.inference.layout import Layout
from crosstopic.inference.memory import check_memory
from crosstopic.inference.result import Fit, chain_view
from crosstopic.inference.run import Run
from crosstopic.inference.sampler import Chain, Sampler
from crosstopic.inference.schedule import make_schedule
from crosstopic.inference.starts import linked_across_languages, random_chain, with_topics
from crosstopic.inference.structure import Tokens
from crosstopic.inference.tracing import Model, read_structure
from crosstopic.inference.view import ChainView, normalised
from crosstopic.inference.workers import deferred_interrupt
from crosstopic.models.tokens import offsets_of

_SEGREGATED = 0.5
_CARRY_OVER_SWEEPS = 20


def fit(
    model: Model,
    corpus: Corpus,
    *,
    num_sweeps: int = 1000,
    num_chains: int = 4,
    seed: int = 0,
    init: str | Fit = "auto",
    workers: int | None = None,
    record_every: int = 10,
    keep: Iterable[str] = (),
    monitors: Iterable[Monitor] = (),
    checkpoint: PathLike | None = None,
    checkpoint_every: int = 100,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> Fit:
    """Sample a model's topics by exact collapsed Gibbs sweeps.

    Ctrl-C ends the run early with a warning, and returns the sweeps done so far.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.
    seed
        With the model, the corpus and ``init``, this decides every draw.
    init
        ``"random"``; ``"linked"`` to fit the linked documents first and then add the rest;
        ``"auto"`` to choose; or an earlier `Fit` with as many topics, on this or another corpus.
    workers
        The number of threads, by default one for each core.
    record_every
        How many sweeps lie between two draws of the trace.
    keep
        ``"assignments"`` and ``"paths"`` put those of every token into the trace.
    monitors
        Functions from a one-chain `Fit` to ``{name: number}``, called at each recorded sweep. Their
        values go into the trace, with NaN where they give none.
    checkpoint, checkpoint_every
        A file that the fit is saved to after every so many sweeps, and at the end.
    progress
        Whether to show a bar on standard error. By default, in a terminal or a notebook.
    executor
        A `concurrent.futures` executor that runs the chains in place of threads.

    Examples
    --------
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.models import PLTM
    >>> result = fit(PLTM(8), Corpus(sample_documents(languages=["en", "de"])), num_sweeps=50)
    >>> result.top_words(3).shape
    (8, 2)
    """
    options = Options(monitors, workers, checkpoint, checkpoint_every, progress, executor)
    num_chains = whole_number("num_chains", num_chains, 1)
    run = _plan(model, corpus, num_sweeps, seed, record_every, keep)
    run = replace(run, start=init if isinstance(init, str) else "an earlier fit")
    layout = run.layout
    check_memory(layout, num_chains, num_sweeps // record_every, len(run.keep))
    _check_start(layout, init)
    _warn_of_repelling_languages(layout)
    with deferred_interrupt() as stop:
        if isinstance(init, Fit):
            chains = [_carried_over(init, run, number) for number in range(num_chains)]
        else:
            chains = options.crew(layout, stop).start(run.seed, num_chains, init)
        if stop.is_set():  # a start that was cut short could not be resumed exactly
            raise KeyboardInterrupt
        run = replace(run, chains=tuple(chains), history=History.empty(num_chains))
        result = Fit(drive(run, options, stop, Fit))
    _warn_of_segregation(result)
    return result


def from_assignments(
    model: Model, corpus: Corpus, topics: ArrayLike, *, num_sweeps: int = 0, seed: int = 0
) -> Fit:
    """Return the fit whose (chain, token) topics are given, as if after ``num_sweeps``."""
    run = _plan(model, corpus, num_sweeps, seed, record_every=10, keep=())
    chains = []
    for number, own in enumerate(np.atleast_2d(topics)):
        check_indices(own, corpus.num_tokens, run.layout.num_topics, "topic assignments")
        chains.append(replace(random_chain(run.layout, seed, number), topics=own.astype(np.uint16)))
    history = History.empty(len(chains))
    return Fit(replace(run, chains=tuple(chains), history=history, num_sweeps=run.planned_sweeps))


def segregation(view: ChainView, languages: list[int] | None = None) -> float:
    """Return the largest total variation between two languages' shares of tokens by topic."""
    counts = view.language_topic_counts()[languages or slice(None)]
    shares = normalised(counts[counts.any(axis=1)])
    return float(np.abs(shares[:, None] - shares).sum(axis=2).max() / 2)


def _plan(
    model: Model, corpus: Corpus, num_sweeps: int, seed: int, record_every: int, keep: Iterable[str]
) -> Run:
    """Return a run without chains."""
    keep = (keep,) if isinstance(keep, str) else tuple(dict.fromkeys(keep))
    if unknown := [name for name in keep if name not in KEEPABLE]:
        raise CrosstopicError(f"keep takes {' and '.join(KEEPABLE)}, not {unknown[0]!r}")
    structure = read_structure(model, corpus)
    if "paths" in keep and structure.forest.is_flat:
        raise CrosstopicError("there are no paths to keep, since the model has no lexicon")
    return Run(
        model_name=getattr(model, "__name__", type(model).__name__),
        corpus=corpus,
        layout=Layout(structure, Tokens.of(corpus)),
        chains=(),
        history=History.empty(0),
        num_sweeps=0,
        planned_sweeps=whole_number("num_sweeps", num_sweeps, 0),
        record_every=whole_number("record_every", record_every, 1),
        keep=keep,
        seed=whole_number("seed", seed, 0),
    )


def _check_start(layout: Layout, init: str | Fit) -> None:
    if isinstance(init, Fit):
        if init.num_topics != layout.num_topics:
            raise CrosstopicError(
                f"init has {init.num_topics} topics, but the model has {layout.num_topics}"
            )
    elif not isinstance(init, str) or init not in ("auto", "linked", "random"):
        raise CrosstopicError(f"init must be 'auto', 'linked', 'random' or a Fit, not {init!r}")
    elif init == "linked" and not linked_across_languages(layout).any():
        raise CrosstopicError("init='linked' needs a model that links documents across languages")


def _carried_over(earlier: Fit, run: Run, number: int) -> Chain:
    """Start a chain from the topics of an earlier fit's chain."""
    view, corpus, layout = chain_view(earlier, number % earlier.num_chains), run.corpus, run.layout
    chain = random_chain(layout, run.seed, number)
    values = {
        name: view.chain.values[name]
        for name, prior in layout.structure.sampled.items()
        if name in view.chain.values
        and view.chain.values[name].shape == prior.shape
        and view.structure.roles_of(name) == layout.structure.roles_of(name)
    }
    chain = replace(chain, values={**chain.values, **values})
    known = _earlier_words(earlier.corpus, corpus)[layout.tokens.words]
    old, new = view.layout.tokens, layout.tokens
    if np.array_equal(known, old.words) and np.array_equal(
        old.document_offsets, new.document_offsets
    ):
        forests = earlier.forest, layout.structure.forest
        same_paths = np.array_equal(new.words, old.words) and all(
            np.array_equal(*(getattr(forest, name) for forest in forests))
            for name in ("word_paths", "step_edges")
        )
        return replace(
            chain, topics=view.chain.topics, paths=(view.chain if same_paths else chain).paths
        )
    shared = np.flatnonzero(known >= 0)
    if len(shared) == 0:
        raise CrosstopicError(
            "init shares no word with this corpus, so its topics cannot carry over"
        )
    positions = {lang: position for position, lang in enumerate(earlier.corpus.languages)}
    languages = np.array([positions.get(lang, 0) for lang in corpus.languages])[
        new.document_languages
    ]
    tokens = Tokens(known[shared], offsets_of(known >= 0)[new.document_offsets], languages)
    schedule, topics = make_schedule(tokens, layout.structure.groups), np.full(len(known), -1)
    sampler = Sampler(view.layout, [view.chain])
    topics[shared[schedule.tokens]] = sampler.fold_in(
        schedule, _CARRY_OVER_SWEEPS, chain.generator
    )[0]
    return with_topics(layout, chain, topics)


def _earlier_words(earlier: Corpus, corpus: Corpus) -> np.ndarray:
    """Return each word's number in an earlier corpus, or -1."""
    starts = offsets_of([len(words) for words in earlier.vocabulary.values()])
    numbers = []
    for lang, words in corpus.vocabulary.items():
        ids = earlier.lookup(lang, words) if lang in earlier.languages else np.full(len(words), -1)
        start = starts[earlier.languages.index(lang)] if lang in earlier.languages else 0
        numbers.append(np.where(ids < 0, -1, ids + start))
    return np.concatenate(numbers)


def _warn_of_repelling_languages(layout: Layout) -> None:
    structure = layout.structure
    sizes = layout.schedule.text.group_languages
    names = structure.roles["alpha"], structure.roles.get("chi")
    if not set(names) <= set(structure.fixed) or sizes.max() < 2:
        return
    alpha, limit = structure.alpha({}).max(), sizes[sizes > 1].min() * structure.value("chi", {})
    if alpha > limit:
        warnings.warn(
            f"transfer is negative: alpha ({alpha:g}) exceeds chi times a group's languages "
            f"({limit:g}), so a topic in one document repels its partners; raise chi or lower alpha",
            CrosstopicWarning,
            stacklevel=3,
        )


def _warn_of_segregation(result: Fit) -> None:
    if not result.forest.is_flat and (split := segregation(chain_view(result))) > _SEGREGATED:
        warnings.warn(
            f"topics split by language (segregation {split:.2f}, where 1 means that none is shared); "
            "try a larger alpha and beta, a fuller lexicon, or some linked documents",
            CrosstopicWarning,
            stacklevel=3,
        )
