"""What the zoo's models have in common: their settings, checks and default priors."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpyro.distributions import Distribution, LogNormal

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.corpus.internal import warn
from crosstopic.models.blocks import (
    GROWTH,
    flat_words,
    forest_words,
    topic_shares,
)
from crosstopic.models.distributions import TopicWords, hyperprior_of
from crosstopic.models.features.encoder import as_encoder
from crosstopic.models.features.formulas import parse
from crosstopic.models.features.shares import feature_shares
from crosstopic.models.forest.background import share_of
from crosstopic.models.forest.builder import check_lexicon
from crosstopic.models.forest.options import (
    FOREST_OPTIONS,
    ForestOptions,
    Induce,
    induction_sources,
)
from crosstopic.models.priors import POSITIVE_FAMILIES, Prior, check_num_topics, positive_array
from crosstopic.models.seeds import SeedWords, check_seeds
from crosstopic.models.tokens import document_lengths, word_offsets

FOREST_SETTINGS = ("emission", "growth", *(name for name in FOREST_OPTIONS if name != "induce"))
LEXICON_SETTINGS = ("match_stems", "match_phrases")
_BETAS_WITH_ENCODER = (0.01, 0.03)
_LEARNED_ALPHA, _LEARNED_BETA = LogNormal(-1.0, 2.0), LogNormal(-3.0, 2.0)
_SHARPER = 0.3
_LARGEST_ALPHA_WITH_BACKGROUND, _BETA_WITH_BACKGROUND = 0.7, 0.06


def broad_alpha(corpus: Corpus, num_topics: int) -> float:
    """Return the paper's 50 / K, or less where that would outweigh a document's own tokens."""
    length = corpus.num_tokens / max(1, int(np.count_nonzero(document_lengths(corpus))))
    return min(50, length) / num_topics


def is_mostly_linked(corpus: Corpus) -> bool:
    """Tell whether half of the tokens or more are in linked documents."""
    groups = corpus.document_groups
    return bool(
        2 * document_lengths(corpus)[np.bincount(groups)[groups] > 1].sum() >= corpus.num_tokens
    )


@dataclass(frozen=True)
class BaseModel:
    """What all models have: K, and the priors α and β, for which None is the model's own value."""

    num_topics: int
    _: KW_ONLY
    alpha: Prior = None
    beta: Prior | Mapping[str, Prior] = None
    seeds: SeedWords | None = None
    background: bool | float | None = None

    _default_beta: ClassVar[float] = 0.01

    def __post_init__(self) -> None:
        check_num_topics(self.num_topics)
        check_seeds(self.seeds, self.num_topics)
        if self.background is not None:
            share_of(self.background)
        for name in ("alpha", "beta", "chi", "emission", "growth", "sigma2"):
            _check_prior(name, getattr(self, name, None))

    def _words(self, corpus: Corpus) -> TopicWords:
        beta, background = self._beta(corpus), self._background(corpus)
        return flat_words(corpus, self.num_topics, beta, seeds=self.seeds, background=background)

    def _background(self, corpus: Corpus) -> bool | float:
        return self.background or False

    def _alpha(self, corpus: Corpus) -> Prior:
        if self.alpha is not None:
            return self.alpha
        if self._learns_priors(corpus):
            return _LEARNED_ALPHA
        return self._fixed_alpha(corpus)

    def _beta(self, corpus: Corpus) -> Prior:
        if self.beta is not None:
            return self.beta
        # Beside an α that is fixed too high, a learned β dissolves the topics.
        is_learned = self.alpha is None and self._learns_priors(corpus)
        return _LEARNED_BETA if is_learned else self._default_beta

    def _learns_priors(self, corpus: Corpus) -> bool:
        """Tell whether the priors that were not given are sampled with the topics."""
        return True

    def _fixed_alpha(self, corpus: Corpus) -> float:
        most = _LARGEST_ALPHA_WITH_BACKGROUND if self._background(corpus) else _SHARPER
        return min(_SHARPER * broad_alpha(corpus, self.num_topics), most)

    def _require_links(self, corpus: Corpus) -> None:
        if np.bincount(corpus.document_groups).max() < 2:
            raise CrosstopicError(
                f"{type(self).__name__} needs linked documents, but no two have the same 'link'; "
                "give translations an equal link, or use WordTransfer with a lexicon, or LDA"
            )


@dataclass(frozen=True)
class PrevalenceModel(BaseModel):
    """A model in which the prior of a document's topic shares may follow its features."""

    _: KW_ONLY
    prevalence: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prevalence is not None:
            parse(self.prevalence)
        if (encoder := getattr(self, "encoder", None)) is not None:
            object.__setattr__(self, "encoder", as_encoder(encoder))

    def _shares(self, corpus: Corpus, *, linked: bool, encoder: Encoder | None = None) -> Any:
        alpha = self._alpha(corpus)
        if self.prevalence is None and encoder is None:
            return topic_shares(corpus, self.num_topics, alpha, linked=linked)
        return feature_shares(
            corpus, self.num_topics, alpha, self.prevalence, encoder=encoder, linked=linked
        )


@dataclass(frozen=True)
class ForestModel(PrevalenceModel, ForestOptions):
    """A model whose word level is the forest of its lexicon, and of the pairs that it induces."""

    lexicon: Lexicon | None = None
    _: KW_ONLY
    emission: Prior = None
    growth: Prior = GROWTH

    _needs_lexicon: ClassVar[bool] = True
    _default_beta: ClassVar[float] = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        ForestOptions.__post_init__(self)
        induces = bool(induction_sources(self.induce))
        if self.lexicon is not None or (self._needs_lexicon and not induces):
            check_lexicon(self.lexicon, type(self).__name__)
            return
        self._warn_of_unused(LEXICON_SETTINGS if induces or self._may_induce else FOREST_SETTINGS)

    def _warn_of_unused(self, names: Iterable[str]) -> None:
        for name in names:
            if not np.array_equal(getattr(self, name), getattr(type(self), name)):
                warn(f"{name} has no effect without a lexicon")

    def _words(self, corpus: Corpus) -> TopicWords:
        induce = induction_sources(self._induce(corpus), getattr(self, "encoder", None))
        if self.lexicon is None and not induce:
            if self._may_induce:
                self._warn_of_unused(sorted({*FOREST_SETTINGS} - {*LEXICON_SETTINGS}))
            return super()._words(corpus)
        settings = {name: getattr(self, name) for name in (*FOREST_SETTINGS, "seeds")}
        if self.private_paths is None:
            settings["private_paths"] = self._has_encoder
        beta, settings["background"] = self._forest_beta(corpus), self._background(corpus)
        return forest_words(corpus, self.num_topics, beta, self.lexicon, induce=induce, **settings)

    def _induce(self, corpus: Corpus) -> Induce:
        return self.induce

    @property
    def _may_induce(self) -> bool:
        """Whether only the corpus will tell if pairs are induced."""
        return False

    @property
    def _largest_default_beta(self) -> float:
        return 0.5

    @property
    def _has_encoder(self) -> bool:
        return getattr(self, "encoder", None) is not None

    def _forest_beta(self, corpus: Corpus) -> Prior:
        if self.beta is not None or (self.alpha is None and self._learns_priors(corpus)):
            return self._beta(corpus)
        if self._has_encoder:  # which holds the languages together, so the forest can be lax
            # The prior of the private paths must not drown a small language's few tokens.
            tokens = np.bincount(corpus.document_languages, document_lengths(corpus))
            words_of = np.diff(word_offsets(corpus))[: len(tokens)]
            rate = (tokens[tokens > 0] / words_of[tokens > 0]).min() / self.num_topics
            return float(np.clip(round(0.15 * rate, 2), *_BETAS_WITH_ENCODER))
        if self._background(corpus):  # which takes what the languages do not have in common
            return _BETA_WITH_BACKGROUND
        # Under a prior that is slight beside the counts, each language forms its topics alone.
        words = max(10_000, int(word_offsets(corpus)[-1]))
        beta = 0.3 * corpus.num_tokens / (self.num_topics * words)
        return min(max(round(beta, 2), self._default_beta), self._largest_default_beta)


def _check_prior(name: str, prior: Prior) -> None:
    """Refuse a prior, or a mapping of priors by language, that no sampler could use."""
    if isinstance(prior, Mapping) and name == "beta":
        for lang, each in prior.items():
            _check_prior(f"beta for {lang}", each)
    elif isinstance(prior, Distribution):
        hyperprior_of(name, prior, POSITIVE_FAMILIES)
    elif prior is not None:
        positive_array(name, prior)
