"""`Fit.posterior`: what the later sweeps of all chains say together."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import Documents, warn
from crosstopic.inference.results import ranking, unseen
from crosstopic.inference.results.posterior import anchoring, intervals
from crosstopic.inference.results.posterior.arviz import to_arviz
from crosstopic.inference.results.posterior.matching import RECURRING
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.model import Floats, Unseen

if TYPE_CHECKING:
    from crosstopic.inference.results.fits import Fit


class LastSweepWarning(CrosstopicWarning):
    """The fit holds no sums, so its posterior rests on each chain's last sweep."""


class Posterior:
    """Means over the later sweeps of all chains, after their topics have been matched.

    Topics are numbered as in `Fit.best_chain`. A mean pools the chains that have the topic, and an
    interval spans all chains, so it is wide for a topic on which they differ.

    Attributes
    ----------
    matching : (chain, topic) array
        Each chain's own number for each topic.
    similarity : (chain, topic) array
        How alike that match is, from 0 to 1: the Bhattacharyya coefficient of the word counts.
    stability : (topic,) array
        The mean similarity with the other chains' matches. A single chain has nothing to differ
        from, and gives ones.
    recurring : (topic,) bool array
        Whether a topic has a stability of 0.5 or more. With a single chain, none does.
    num_summed : int
        How many sweeps of each chain the means rest on.
    note : str
        What the summaries rest on, in words.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.inference import fit
    >>> from crosstopic.models import PLTM
    >>> posterior = fit(PLTM(8), Corpus(sample_documents(["en", "de"])), num_sweeps=100).posterior
    >>> lower, upper = posterior.interval("topic_shares")
    >>> posterior.doc_topic().shape, lower.shape
    ((308, 8), (8,))
    """

    def __init__(self, result: Fit, view: PooledView) -> None:
        self._result, self._view, self._corpus = result, view, result.corpus
        self.matching, self.similarity = view.matching, view.similarity
        others = np.delete(view.similarity, view.reference, axis=0)
        self.stability: Floats = others.mean(axis=0) if len(others) else view.similarity[0]
        self.recurring: NDArray[np.bool_] = (self.stability >= RECURRING) & (len(others) > 0)
        self.num_summed = view.means[0].num_summed
        chains = f"each of {result.num_chains} chains" if len(others) else "one chain"
        self.note = f"means over {self.num_summed:,} of the later sweeps of {chains}"
        if not view.lasts[0].chain.sums.blocks:
            self.note = (
                f"only the last sweep of {chains}, since the fit holds no sums of earlier ones (it "
                "is very short, was imported, or was saved in format version 1); resume it to "
                "collect them"
            )
            warn(f"the posterior has {self.note}", LastSweepWarning, stacklevel=4)

    def topic_word(self, lang: str) -> Floats:
        """Return the (topic, word) probabilities over ``corpus.vocabulary[lang]``, with priors."""
        return self._view.word_probabilities(self._view.words_in(lang)).T

    def doc_topic(self, *, smooth: bool = False) -> Floats:
        """Return each document's own (document, topic) shares, with α only if ``smooth``."""
        return self._view.doc_topic(smooth)

    def topic_shares(self) -> Floats:
        """Return the (topic,) shares of all tokens, averaged over all chains."""
        sizes = [mean.document_counts.sum(axis=0) for mean in self._view.means]
        matched = np.take_along_axis(np.array(sizes), self.matching, axis=1)
        return np.asarray(matched.mean(axis=0) / self._corpus.num_tokens)

    def top_words(
        self, n: int = 10, *, by: str = "probability", weight: float | None = None
    ) -> pd.DataFrame:
        """Return lists of ``n`` words, ranked as in `Fit.top_words`: a column per language."""
        names = self._result._names(None)
        return ranking.top_words(self._view, self._corpus, names, n, by, weight)

    def interval(self, what: str, level: float = 0.9, *, seed: int = 0) -> tuple[Floats, Floats]:
        """Return the lower and the upper limits of central intervals.

        Parameters
        ----------
        what
            ``"doc_topic"``: (document, topic) limits of θ, the shares that a document's words were
            drawn from. θ holds α, and linked documents have the same. ``"topic_shares"``: (topic,)
            limits of the shares of all tokens.
        """
        tail = intervals.tail_of(level)
        if what == "doc_topic":
            return intervals.theta_interval(self._view, tail, whole_number("seed", seed, 0))
        if what == "topic_shares":
            return intervals.topic_share_interval(self._view, tail)
        raise CrosstopicError(f"what must be 'doc_topic' or 'topic_shares', not {what!r}")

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
        """Infer unseen documents against each chain's mean topics, and average the chains.

        The options are those of `Fit.transform`. Under ``linked``, a group has one θ, also in
        C-BiLDA. Returns (document, topic) shares or, if ``side_by_side``, each chain's own after
        the other's, scaled to sum to 1. Those make better features, but are not one set of topics.

        With a forest, a word that the fit does not know counts as the word of another language
        that is spelled alike, or else as its commonest translation in the lexicon.

        ``anchored`` estimates the topics' words from the linked documents alone, so that shares are
        comparable across languages. By default it does so where links are all that ties the
        languages, they hold under three quarters of the tokens, and there are two for each topic.
        """
        if anchored and (reason := anchoring.why_not(self._view.layout)):
            raise CrosstopicError(f"the fit cannot be anchored, since {reason}")
        view = self._view
        view = view.for_shares() if anchored is None else view.anchored if anchored else view
        pieces = Unseen.of(unseen.encoded(self._corpus, documents), linked=linked)
        pieces = unseen.with_stand_ins(self._view, pieces)
        infer = partial(unseen.infer_shares, num_sweeps=num_sweeps, seed=seed, smooth=smooth)
        if not side_by_side:
            return infer(view, pieces)
        chains = zip(view.means, self.matching, strict=True)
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
        """Return the pooled topics' held-out log-likelihood per token, as in `Fit.score`."""
        return unseen.score(self._view, self._corpus, documents, crosslingual, num_sweeps, seed)

    def to_arviz(self, *, log_likelihood: bool = True, seed: int = 0) -> Any:
        """Return the sweeps that were kept whole, with the topics matched, for ArviZ.

        The ``posterior`` group has ``topic_shares``, ``language_shares``, ``log_joint`` and the
        sampled parameters. ``log_likelihood`` has each document's, given its own θ. So ``az.loo``
        can point to documents that fit badly, but it flatters large models: a document's θ was
        fitted to it, and the Pareto warnings say so. Compare models on held-out documents.
        """
        names, seed = self._result.topic_names, whole_number("seed", seed, 0)
        return to_arviz(self._view, self._corpus, names, seed, log_likelihood)

    def __repr__(self) -> str:
        recur = f"; {self.recurring.sum():,} recur" if len(self.matching) > 1 else ""
        return f"<Posterior of {len(self.stability):,} topics: {self.note}{recur}>"
