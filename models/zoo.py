"""The models. Each is a frozen dataclass, and calling it on a corpus runs its program."""

import warnings
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, CrosstopicWarning, Lexicon
from crosstopic.models.blocks import (
    EMISSION,
    GROWTH,
    comparable_documents,
    flat_words,
    forest_words,
    independent_documents,
    linked_documents,
    observe_responses,
    observe_words,
    soft_linked_documents,
)
from crosstopic.models.distributions import TopicWords
from crosstopic.models.forest.building import MAX_PATHS
from crosstopic.models.priors import Prior, check_num_topics, check_prior
from crosstopic.models.tokens import document_lengths


@dataclass(frozen=True)
class _Model:
    """What all models have: K, and the priors α and β, for which None is the model's own value."""

    num_topics: int
    _: KW_ONLY
    alpha: Prior = None
    beta: Prior | Mapping[str, Prior] = None

    _largest_default_alpha: ClassVar[float | None] = 1.0
    _default_beta: ClassVar[float] = 0.01

    def __post_init__(self) -> None:
        check_num_topics(self.num_topics)
        for name in ("alpha", "beta", "chi", "emission", "growth", "sigma2"):
            check_prior(name, getattr(self, name, None))

    def _alpha(self, corpus: Corpus) -> Prior:
        if self.alpha is not None:
            return self.alpha
        if self._largest_default_alpha is None:
            return 50 / self.num_topics
        # A prior that outweighs a document's own tokens blurs its topics.
        length = corpus.num_tokens / max(1, int(np.count_nonzero(document_lengths(corpus))))
        return min(min(50, length) / self.num_topics, self._largest_default_alpha)

    @property
    def _beta(self) -> Prior:
        return self._default_beta if self.beta is None else self.beta

    def _require_links(self, corpus: Corpus) -> None:
        if np.bincount(corpus.document_groups).max() < 2:
            raise CrosstopicError(
                f"{type(self).__name__} needs linked documents, but no two have the same 'link'; "
                "give translations an equal link, or use WordTransfer with a lexicon, or LDA"
            )

    def _require_lexicon(self, lexicon: object) -> None:
        if not isinstance(lexicon, Lexicon):
            given = repr(lexicon) if isinstance(lexicon, str | None) else type(lexicon).__name__
            raise CrosstopicError(
                f"{type(self).__name__} needs a lexicon from read_lexicon, not {given}"
            )


@dataclass(frozen=True)
class _ForestModel(_Model):
    """A model whose word level is the forest of its lexicon."""

    lexicon: Lexicon | None = None
    _: KW_ONLY
    emission: Prior = EMISSION
    growth: Prior = GROWTH
    identical_strings: bool = True
    max_paths: int = MAX_PATHS

    _needs_lexicon: ClassVar[bool] = True
    _default_beta: ClassVar[float] = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._needs_lexicon or self.lexicon is not None:
            self._require_lexicon(self.lexicon)
            return
        for name in ("emission", "growth", "identical_strings", "max_paths"):
            if not np.array_equal(getattr(self, name), getattr(type(self), name)):
                message = f"{name} has no effect without a lexicon"
                warnings.warn(message, CrosstopicWarning, stacklevel=3)

    def _words(self, corpus: Corpus) -> TopicWords:
        if self.lexicon is None:
            return flat_words(corpus, self.num_topics, self._beta)
        return forest_words(
            corpus,
            self.num_topics,
            self._beta,
            self.lexicon,
            emission=self.emission,
            growth=self.growth,
            identical_strings=self.identical_strings,
            max_paths=self.max_paths,
        )


@dataclass(frozen=True)
class LDA(_Model):
    """Latent Dirichlet allocation (Blei et al., 2003). Nothing crosses between languages.

    Parameters
    ----------
    num_topics
        K, from 1 to 10,000.
    alpha
        The prior of a document's topic shares, **per topic**: a number, a (topic,) array, or a
        NumPyro distribution, which is then sampled. By default 50 / K.
    beta
        The prior of a topic's words, as `flat_words` takes it. By default 0.01.
    """

    _largest_default_alpha: ClassVar[float | None] = None

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        words = flat_words(corpus, self.num_topics, self._beta)
        tokens = independent_documents(corpus, self.num_topics, self._alpha(corpus))
        observe_words(corpus, words, tokens)


@dataclass(frozen=True)
class PLTM(_Model):
    """The polylingual topic model (Mimno et al., 2009): linked documents share their topics.

    The parameters and their defaults are those of `LDA`.
    """

    _largest_default_alpha: ClassVar[float | None] = None

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        words = flat_words(corpus, self.num_topics, self._beta)
        tokens = linked_documents(corpus, self.num_topics, self._alpha(corpus))
        observe_words(corpus, words, tokens)


@dataclass(frozen=True)
class WordTransfer(_ForestModel):
    """Word-level transfer: a dictionary or an ontology aligns the topics, without any link.

    Parameters
    ----------
    num_topics, alpha
        As in `LDA`, but by default α is at most 1, and sums to at most the mean document length.
    lexicon
        A `Lexicon` for two or more of the corpus's languages.
    beta, emission, growth, identical_strings, max_paths
        As in `forest_words`. By default β is 0.1.
    """

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        words = self._words(corpus)
        tokens = independent_documents(corpus, self.num_topics, self._alpha(corpus))
        observe_words(corpus, words, tokens)


@dataclass(frozen=True)
class TreePLTM(_ForestModel):
    """Transfer at both levels: `PLTM`'s links, and the forest and parameters of `WordTransfer`."""

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        words = self._words(corpus)
        tokens = linked_documents(corpus, self.num_topics, self._alpha(corpus))
        observe_words(corpus, words, tokens)


@dataclass(frozen=True)
class MLSLDA(_ForestModel):
    """Multilingual supervised LDA (Boyd-Graber and Resnik, 2010): topics predict a response.

    Documents are linked where links exist, and any of them may lack a response. With one language
    and no lexicon this is supervised LDA. Its default α may reach 2. The parameters are
    those of `WordTransfer`, and:

    Parameters
    ----------
    eta, sigma2
        The coefficients and the noise variance, as in `observe_responses`.
    """

    _: KW_ONLY
    eta: Prior = None
    sigma2: Prior = None

    _needs_lexicon: ClassVar[bool] = False
    _largest_default_alpha: ClassVar[float | None] = 2.0

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        words = self._words(corpus)
        tokens = linked_documents(corpus, self.num_topics, self._alpha(corpus))
        observe_words(corpus, words, tokens)
        observe_responses(corpus, tokens, self.eta, self.sigma2)


@dataclass(frozen=True)
class CBiLDA(_Model):
    """C-BiLDA, after Heyman et al. (2016): linked documents need not share every topic.

    The parameters are those of `LDA`, with the default α of `WordTransfer`, and:

    Parameters
    ----------
    chi
        How evenly a topic spreads over a group's L languages. A large χ gives `PLTM`. At Lχ = α
        the documents are independent, and below that a topic in one repels the others.
    """

    chi: Prior = 2.0

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        words = flat_words(corpus, self.num_topics, self._beta)
        tokens = comparable_documents(corpus, self.num_topics, self._alpha(corpus), self.chi)
        observe_words(corpus, words, tokens)


@dataclass(frozen=True)
class SoftLink(_Model):
    """Soft links, after Hao and Paul (2018): a dictionary finds the documents to borrow from.

    The parameters are those of `LDA`, with the default α of `WordTransfer`, and:

    Parameters
    ----------
    lexicon, source, source_sweeps
        As in `soft_linked_documents`.
    """

    lexicon: Lexicon = None  # type: ignore[assignment]  # so that its absence gets our own error
    source: str | None = None
    _: KW_ONLY
    source_sweeps: int = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_lexicon(self.lexicon)

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        words = flat_words(corpus, self.num_topics, self._beta)
        tokens = soft_linked_documents(
            corpus,
            self.num_topics,
            self._alpha(corpus),
            self.lexicon,
            self.source,
            self.source_sweeps,
        )
        observe_words(corpus, words, tokens)
