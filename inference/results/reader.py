"""Topics in the user's terms. The posterior and a single sweep are read alike."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import Documents
from crosstopic.inference.results import ranking, unseen
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.topics import TopicView
from crosstopic.inference.structure.model import Floats, Unseen


class TopicReader:
    """One set of topics, with the words and documents of its corpus. `Fit` explains the options."""

    def __init__(self, view: TopicView, corpus: Corpus, names: Mapping[int, str]) -> None:
        self._view, self._corpus, self._names = view, corpus, names

    def topic_word(self, lang: str) -> Floats:
        """Return the (topic, word) probabilities over ``corpus.vocabulary[lang]``, with priors."""
        return self._view.word_probabilities(self._view.words_in(lang)).T

    def doc_topic(self, *, smooth: bool = False) -> Floats:
        """Return each document's own (document, topic) shares, with α only if ``smooth``."""
        return self._view.doc_topic(smooth)

    def top_words(
        self, n: int = 10, *, by: str = "probability", weight: float | None = None
    ) -> pd.DataFrame:
        """Return lists of the ``n`` best words: a row per topic, a column per language."""
        return ranking.top_words(self._view, self._corpus, self._names, n, by, weight)

    def transform(
        self,
        documents: Documents | Corpus,
        *,
        side_by_side: bool = False,
        anchored: bool | None = None,
        num_sweeps: int = 100,
        linked: bool = False,
        smooth: bool = False,
        seed: int = 0,
    ) -> Floats:
        """Infer the (document, topic) shares of unseen documents, with the topics fixed."""
        view = self._view.for_shares(anchored)
        pieces = Unseen.of(unseen.encoded(self._corpus, documents), linked=linked)
        pieces = unseen.with_stand_ins(view, pieces)
        infer = partial(unseen.infer_shares, num_sweeps=num_sweeps, seed=seed, smooth=smooth)
        if not side_by_side:
            return infer(view, pieces)
        if not isinstance(view, PooledView):
            raise CrosstopicError("side_by_side gives all chains, so it does not go with chain")
        chains = zip(view.means, view.matching, strict=True)
        by_chain = [infer(mean, pieces)[:, own] for mean, own in chains]
        return np.asarray(np.hstack(by_chain) / len(by_chain))

    def score(
        self,
        documents: Documents | Corpus,
        *,
        crosslingual: bool = False,
        num_sweeps: int = 100,
        seed: int = 0,
    ) -> float:
        """Return the held-out log-likelihood per known token. Higher is better."""
        return unseen.score(self._view, self._corpus, documents, crosslingual, num_sweeps, seed)
