"""The models. Each is a frozen dataclass, and calling it on a corpus runs its program.

In their stories k is a topic, ℓ a language, d a document, g a link group, and w a token's word.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from crosstopic.corpus import Corpus, CrosstopicError, Encoder, Lexicon
from crosstopic.models.bases import (
    BaseModel,
    ForestModel,
    PrevalenceModel,
    broad_alpha,
    is_mostly_linked,
)
from crosstopic.models.blocks import (
    comparable_documents,
    observe_labels,
    observe_responses,
    observe_words,
    soft_linked_documents,
    token_topics,
)
from crosstopic.models.features.formulas import parse
from crosstopic.models.forest.background import is_wordy
from crosstopic.models.forest.builder import check_lexicon
from crosstopic.models.forest.options import Induce, check_switch
from crosstopic.models.priors import Prior
from crosstopic.models.tokens import main_languages


@dataclass(frozen=True)
class LDA(PrevalenceModel):
    """Latent Dirichlet allocation (Blei et al., 2003). Nothing crosses between languages.

        φ_kℓ ~ Dir(β)    θ_d ~ Dir(α)    z ~ Cat(θ_d)    w ~ Cat(φ_zℓ)
        P(z = k) ∝ (n_dk + α) (n_kw + β) / (n_kℓ + V_ℓ β)

    Parameters
    ----------
    num_topics
        K, from 1 to 10,000.
    alpha
        The prior of a document's topic shares, **per topic**: a number, a (topic,) array, or a
        NumPyro distribution, which is then sampled. By default its prior is LogNormal(−1, 2).
    beta
        The prior of a topic's words, as `flat_words` takes it. By default it is learned too, from
        LogNormal(−3, 2), but beside a given ``alpha`` it is 0.01.
    prevalence
        A formula over the documents' columns, such as ``"party + bs(year, df=4)"``. The prior mean
        of a document's topic shares follows it, as in `feature_shares`.
    seeds
        Names and words for the first topics: ``{"sport": {"en": ["goal"], "de": ["Tor"]}}``.
    background
        The share of the tokens that are filler, as in `flat_words`, or ``True`` for a half. It is
        none of the K topics. By default only `WordTransfer` has one, on long texts.
    """

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=False)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class PLTM(PrevalenceModel):
    """The polylingual topic model (Mimno et al., 2009): linked documents share their topics.

        φ_kℓ ~ Dir(β)    θ_g ~ Dir(α)    z ~ Cat(θ_g)    w ~ Cat(φ_zℓ)
        P(z = k) ∝ (n_gk + α) (n_kw + β) / (n_kℓ + V_ℓ β)

    The parameters are those of `LDA`. If most of the text is not linked, the default α is fixed, as
    in `WordTransfer`, and β is 0.01.
    """

    def _learns_priors(self, corpus: Corpus) -> bool:
        return is_mostly_linked(corpus)  # a few links carry less under a tiny α

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=True)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class WordTransfer(ForestModel):
    """Word-level transfer: a dictionary or an ontology aligns the topics, without any link.

        φ_k ~ DirichletForest(b)    θ_d ~ Dir(α)    z ~ Cat(θ_d)    w ~ Cat(φ_zℓ)
        P(z = k, path) ∝ (n_dk + α) Π over the path's edges e: (n_ke + b_e) / Σ_siblings (n + b)

    It also takes all options of `build_forest`.

    Parameters
    ----------
    num_topics, alpha, prevalence, seeds, background
        As in `LDA`, but by default α is fixed: at most 0.3, or 0.7 with a background, and in sum at
        most 15, or three tenths of the mean document length.
    lexicon
        A `Lexicon` for two or more of the corpus's languages. With ``induce`` it may be left out.
    beta, emission, growth
        As in `forest_words`. By default β is 0.06 with a background. Without one it is 0.1, and up
        to 0.5 where words have many tokens.
    """

    def _learns_priors(self, corpus: Corpus) -> bool:
        return False  # or nothing would keep each language from drifting into topics of its own

    def _background(self, corpus: Corpus) -> bool | float:
        return is_wordy(corpus) if self.background is None else self.background

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=False)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class TreePLTM(ForestModel):
    """Transfer at both levels: `PLTM`'s links, and the forest and parameters of `WordTransfer`.

    It is that model with θ_g for θ_d, and so n_gk for n_dk. Its priors are learned, as in `LDA`.

        φ_k ~ DirichletForest(b)    θ_g ~ Dir(α)    z ~ Cat(θ_g)    w ~ Cat(φ_zℓ)
    """

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=True)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class _EncoderModel(PrevalenceModel):
    """As a last base class, this puts ``encoder`` before ``lexicon`` among the arguments."""

    encoder: Encoder | None = None


@dataclass(frozen=True)
class EncoderTransfer(ForestModel, _EncoderModel):
    """Encoder-level transfer: documents that a multilingual encoder finds alike get like priors.

        x_g = the mean vector of the group's words    θ_g ~ Dir(A softmax(Λ x_g))
        φ as in LDA, or as in WordTransfer if there is a lexicon    z ~ Cat(θ_g)    w ~ Cat(φ_zℓ)

    It needs neither links nor a lexicon, and uses both where they exist. The fit holds its
    vocabulary's vectors, so `transform` and `load` need no encoder. The other parameters are those
    of `WordTransfer`, but the priors are learned, as in `LDA`. Long texts with no other tie get
    ``induce="encoder"`` by default, which ``induce=[]`` prevents.

    Parameters
    ----------
    encoder
        An `Encoder`, a loaded ``SentenceTransformer``, or what `read_vectors` returns. By default
        ``Encoder()``.
    use_links
        Whether linked documents share one θ. Without that, links are ignored.
    """

    _: KW_ONLY
    use_links: bool = True

    _needs_lexicon: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.encoder is None:
            object.__setattr__(self, "encoder", Encoder())
        check_switch("use_links", self.use_links)
        super().__post_init__()

    @property
    def _may_induce(self) -> bool:
        return self.induce is None and self.lexicon is None

    def _induce(self, corpus: Corpus) -> Induce:
        """Tie words too where nothing else does, since a long text outweighs its prior."""
        is_flat = isinstance(self.beta, Mapping) or np.ndim(self.beta) > 0
        if not self._may_induce or is_flat or self.encoder is None or self.encoder.reads_documents:
            return self.induce
        is_linked = self.use_links and is_mostly_linked(corpus)
        is_needed = len(main_languages(corpus)) > 1 and is_wordy(corpus) and not is_linked
        return "encoder" if is_needed else None

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=self.use_links, encoder=self.encoder)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class MLSLDA(ForestModel):
    """Multilingual supervised LDA (Boyd-Graber and Resnik, 2010): topics predict a response.

        φ, θ, z and w as in TreePLTM    η_k ~ Normal(0, 1)    y_d ~ Normal(η · z̄_d, σ²)
        P(z = k, path) ∝ TreePLTM's × Normal(y_d | η · z̄_d with the token in k, σ²)

    Documents are linked where links exist, and any of them may lack a response. With one language
    and no lexicon this is supervised LDA. Only documents whose ``split`` is blank or for training
    teach it their response or label. By default α is fixed, at up to 2. The parameters are
    those of `WordTransfer`, and:

    Parameters
    ----------
    target
        The column to learn: ``"response"`` for numbers, or ``"label"`` for classes, which are
        drawn from Cat(softmax(η z̄_d)).
    eta, sigma2
        The coefficients and the noise variance, as in `observe_responses` or `observe_labels`.
    encoder
        As in `EncoderTransfer`, but by default there is none.
    """

    _: KW_ONLY
    target: str = "response"
    eta: Prior = None
    sigma2: Prior = None
    encoder: Encoder | None = None

    _needs_lexicon: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.target not in ("response", "label"):
            raise CrosstopicError(
                f"target must be 'response' or 'label', not {self.target!r:.40}; give the column "
                "to learn one of those names"
            )
        if self.target == "label" and self.sigma2 is not None:
            raise CrosstopicError("sigma2 is the noise of a response, and labels have none")
        if self.prevalence is not None and self.target in parse(self.prevalence).columns:
            raise CrosstopicError(
                f"prevalence may not use {self.target!r}, which the model is to predict"
            )

    def _learns_priors(self, corpus: Corpus) -> bool:
        return False  # a learned α costs much of the accuracy

    def _fixed_alpha(self, corpus: Corpus) -> float:
        return min(broad_alpha(corpus, self.num_topics), 2)

    @property
    def _largest_default_beta(self) -> float:
        # Ratings hang on single words, which a large β would blur; classes hang on subjects.
        return super()._largest_default_beta if self.target == "label" else 0.1

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        phi = self._words(corpus)
        theta = self._shares(corpus, linked=True, encoder=self.encoder)
        z = token_topics(corpus, theta)
        observe_words(corpus, phi, z)
        if self.target == "label":
            observe_labels(corpus, z, self.eta)
        else:
            observe_responses(corpus, z, self.eta, self.sigma2)


@dataclass(frozen=True)
class CBiLDA(BaseModel):
    """C-BiLDA, after Heyman et al. (2016): linked documents need not share every topic.

        φ, θ, z and w as in PLTM    ψ_gk ~ Dir(χ)    the token's language ℓ ~ Cat(ψ_gz)
        P(z = k) ∝ PLTM's × (n_gkℓ + χ) / (n_gk + L χ)

    The parameters are those of `LDA`, and:

    Parameters
    ----------
    chi
        How evenly a topic spreads over a group's L languages. A large χ gives `PLTM`. At Lχ = α
        the documents are independent, and below that a topic in one repels the others.
    """

    chi: Prior = 2.0

    def _learns_priors(self, corpus: Corpus) -> bool:
        return is_mostly_linked(corpus)  # a few links carry less under a tiny α

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        self._require_links(corpus)
        phi = self._words(corpus)
        z = comparable_documents(corpus, self.num_topics, self._alpha(corpus), self.chi)
        observe_words(corpus, phi, z)


@dataclass(frozen=True)
class SoftLink(BaseModel):
    """Soft links, after Hao and Paul (2018): a dictionary finds the documents to borrow from.

        source documents s as in LDA    θ_d ~ Dir(α + Σ_s δ_ds n_s)    z and w as in LDA
        P(z = k) ∝ (n_dk + α + Σ_s δ_ds n_sk) (n_kw + β) / (n_kℓ + V_ℓ β)

    The parameters are those of `LDA`, but by default α is fixed, at up to 1, and:

    Parameters
    ----------
    lexicon, source, source_sweeps, match_stems
        As in `soft_linked_documents`.
    """

    lexicon: Lexicon = None  # type: ignore[assignment]  # so that its absence gets our own error
    source: str | None = None
    _: KW_ONLY
    source_sweeps: int = 500
    match_stems: bool = True

    def _learns_priors(self, corpus: Corpus) -> bool:
        return False  # its two stages can share no sampled value

    def _fixed_alpha(self, corpus: Corpus) -> float:
        return min(broad_alpha(corpus, self.num_topics), 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_lexicon(self.lexicon, type(self).__name__)

    def __call__(self, corpus: Corpus) -> None:
        """Run the program."""
        phi = self._words(corpus)
        alpha = self._alpha(corpus)
        z = soft_linked_documents(
            corpus,
            self.num_topics,
            alpha,
            self.lexicon,
            self.source,
            self.source_sweeps,
            match_stems=self.match_stems,
        )
        observe_words(corpus, phi, z)
