"""Start chains from the topics of an earlier fit, on the same corpus or on another."""

from dataclasses import replace

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.results.fits import Fit, chain_view
from crosstopic.inference.running.starts import random_chain, under_seeds, with_topics
from crosstopic.inference.samplers.unseen import fold_in
from crosstopic.inference.structure.factors.documents import SharedPrior
from crosstopic.inference.structure.model import Tokens
from crosstopic.inference.structure.run import Chain, Run
from crosstopic.inference.structure.schedule import make_schedule
from crosstopic.models.internal import offsets_of, word_offsets

_CARRY_OVER_SWEEPS = 20


def carried_over(earlier: Fit, run: Run, number: int) -> Chain:
    """Start a chain from the topics of an earlier fit's chain."""
    chain, new = _carried(earlier, run, number), run.layout.structure.words.seed_words
    old = chain_view(earlier).structure.words.seed_words
    if new is None or (old is not None and old.names == new.names):
        return chain
    return under_seeds(run.layout, chain)


def _carried(earlier: Fit, run: Run, number: int) -> Chain:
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
    groups, topics = layout.structure.groups, np.full(len(known), -1)
    prior = SharedPrior(layout.num_topics)  # what gave documents their own α may be missing here
    schedule, alpha = make_schedule(tokens, groups, prior), prior.table(view.parameters)
    _, topics[shared[schedule.tokens]] = fold_in(
        schedule, view.word_probabilities, alpha, _CARRY_OVER_SWEEPS, chain.generator
    )
    return with_topics(layout, chain, topics)


def _earlier_words(earlier: Corpus, corpus: Corpus) -> np.ndarray:
    """Return each word's number in an earlier corpus, or -1."""
    starts = word_offsets(earlier)
    numbers = []
    for lang, words in corpus.vocabulary.items():
        ids = earlier.lookup(lang, words) if lang in earlier.languages else np.full(len(words), -1)
        start = starts[earlier.languages.index(lang)] if lang in earlier.languages else 0
        numbers.append(np.where(ids < 0, -1, ids + start))
    return np.concatenate(numbers)
