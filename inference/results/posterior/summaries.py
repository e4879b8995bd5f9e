"""`Fit.posterior`: what the later sweeps of all chains say together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning
from crosstopic.corpus.internal import warn
from crosstopic.inference.results.posterior import intervals
from crosstopic.inference.results.posterior.arviz import to_arviz
from crosstopic.inference.results.posterior.matching import RECURRING
from crosstopic.inference.results.posterior.pooling import PooledView
from crosstopic.inference.results.ranking import all_names
from crosstopic.inference.results.reader import TopicReader
from crosstopic.inference.structure.checks import whole_number
from crosstopic.inference.structure.model import Floats


class LastSweepWarning(CrosstopicWarning):
    """The fit holds no sums, so its posterior rests on each chain's last sweep."""


class Posterior(TopicReader):
    """Means over the later sweeps of all chains, after their topics have been matched.

    Topics are numbered as in `Fit.reference_chain`. A mean pools the chains that have the topic,
    and an interval spans all chains, so it is wide for a topic on which they differ. `topic_word`,
    `doc_topic`, `top_words`, `transform` and `score` are those of `Fit`, without ``chain``.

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

    _view: PooledView

    def __init__(self, view: PooledView, corpus: Corpus, names: Mapping[int, str]) -> None:
        super().__init__(view, corpus, names)
        self.matching, self.similarity = view.matching, view.similarity
        others = np.delete(view.similarity, view.reference, axis=0)
        self.stability: Floats = others.mean(axis=0) if len(others) else view.similarity[0]
        self.recurring: NDArray[np.bool_] = (self.stability >= RECURRING) & (len(others) > 0)
        self.num_summed = view.means[0].num_summed
        chains = f"each of {len(view.lasts)} chains" if len(others) else "one chain"
        self.note = f"means over {self.num_summed:,} of the later sweeps of {chains}"
        if not view.lasts[0].chain.sums.blocks:
            self.note = (
                f"only the last sweep of {chains}, since the fit holds no sums of earlier ones (it "
                "is very short, was imported, or was saved in format version 1); resume it to "
                "collect them"
            )
            warn(f"the posterior has {self.note}", LastSweepWarning, stacklevel=4)

    def topic_shares(self) -> Floats:
        """Return the (topic,) shares of all tokens, averaged over all chains."""
        sizes = [mean.document_counts.sum(axis=0) for mean in self._view.means]
        matched = np.take_along_axis(np.array(sizes), self.matching, axis=1)
        return np.asarray(matched.mean(axis=0) / self._corpus.num_tokens)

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

    def to_arviz(self, *, log_likelihood: bool = True, seed: int = 0) -> Any:
        """Return the sweeps that were kept whole, with the topics matched, for ArviZ.

        The ``posterior`` group has ``topic_shares``, ``language_shares``, ``log_joint`` and the
        sampled parameters. ``log_likelihood`` has each document's, given its own θ. So ``az.loo``
        can point to documents that fit badly, but it flatters large models: a document's θ was
        fitted to it, and the Pareto warnings say so. Compare models on held-out documents.
        """
        names, seed = all_names(self._names, self._view.num_topics), whole_number("seed", seed, 0)
        return to_arviz(self._view, self._corpus, names, seed, log_likelihood)

    def __repr__(self) -> str:
        recur = f"; {self.recurring.sum():,} recur" if len(self.matching) > 1 else ""
        return f"<Posterior of {len(self.stability):,} topics: {self.note}{recur}>"
