"""The block that gives each group of documents its own α, from its features."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist

from crosstopic.corpus import Corpus, CrosstopicError, Encoder
from crosstopic.models.backend import sample
from crosstopic.models.blocks import _once, _prior
from crosstopic.models.distributions import Dirichlets
from crosstopic.models.features.encoder import EncoderFeatures, as_encoder
from crosstopic.models.features.matrix import Features
from crosstopic.models.priors import SMALLEST_PRIOR, Prior, check_num_topics
from crosstopic.models.tokens import Indices

WEIGHT_SCALE = 1.0
ENCODER_WEIGHT_SCALE = 1.0


def feature_shares(
    corpus: Corpus,
    num_topics: int,
    alpha: Prior,
    features: Any = None,
    *,
    encoder: Encoder | None = None,
    weights: Prior = None,
    linked: bool = True,
) -> Any:
    """Draw ``theta`` as `topic_shares` does, but with a mean that follows each group's features x.

        Λ_kf ~ Normal(0, s²)    α_gk = A softmax(log α + Λ x_g)_k    θ_g ~ Dir(α_g)

    This is Dirichlet-multinomial regression (Mimno and McCallum, 2008) with one total A = Σ_k α_k
    for all groups, so features move the mean of θ and not its spread.

    Parameters
    ----------
    alpha
        Per topic: one value, fixed or sampled, or fixed (topic,) values.
    features
        A formula over the documents' columns, such as ``"party + bs(year, df=4)"``, whose columns
        are standardised. Or a (document, feature) or (link group, feature) matrix, which is taken
        as it is, so give it a constant column. Unseen documents need columns that are named like a
        DataFrame's, or ``x0``, ``x1`` and so on for an array.
    encoder
        Adds the mean vector of each group's words, which aligns topics across languages.
    weights
        Λ, the site ``weights``: a Normal that broadcasts to (topic, feature), by default
        Normal(0, 1), or fixed values of that shape.
    linked
        Whether linked documents share one θ. They must then agree in their features.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import flat_words, observe_words, simulate, token_topics
    >>> def by_label(corpus):
    ...     theta = feature_shares(corpus, 4, 0.5, "label")
    ...     observe_words(corpus, flat_words(corpus, 4, 0.1), token_topics(corpus, theta))
    >>> simulate(by_label, Corpus(sample_documents(["en", "de"])))[1]["weights"].shape
    (4, 8)
    """
    check_num_topics(num_topics)
    if features is None and encoder is None:
        raise CrosstopicError("feature_shares needs features or an encoder; or use topic_shares")
    found = _features(corpus, features, encoder, linked)
    alpha = _prior("alpha", alpha, (num_topics,))
    rows = found.rows
    if linked:
        rows = rows[np.unique(corpus.document_groups, return_index=True)[1]]
    theta = FeatureDirichlets(alpha, _weights(weights, found, num_topics), found, rows, num_topics)
    return sample("theta", theta, plate=("groups" if linked else "documents", len(rows)))


class FeatureDirichlets(Dirichlets):
    """Dirichlets whose means follow some ``rows`` of the features' matrix."""

    def __init__(
        self, concentration: Any, weights: Any, features: Features, rows: Indices, num_topics: int
    ) -> None:
        self.weights, self.features, self.rows = weights, features, rows
        super().__init__(concentration, len(rows), num_topics)

    def concentrations(self) -> Any:
        """Return the (row, topic) Dirichlet parameters."""
        alpha, weights = jnp.asarray(self.concentration, float), jnp.asarray(self.weights, float)
        return feature_alpha(alpha, weights, self.features.matrix, jnp)[self.rows]


def feature_alpha(alpha: Any, weights: Any, matrix: Any, numpy: Any = np) -> Any:
    """Return the (row, topic) α of a (row, feature) matrix, in NumPy or in JAX's ``numpy``."""
    alpha = alpha * numpy.ones(len(weights))
    table = matrix @ weights.T
    table += numpy.log(alpha)
    table -= table.max(axis=1, keepdims=True)
    table = numpy.exp(table)
    table *= alpha.sum() / table.sum(axis=1, keepdims=True)
    return numpy.maximum(table, SMALLEST_PRIOR)


def _features(corpus: Corpus, features: Any, encoder: Any, linked: bool) -> Features:
    vectors = None
    if encoder is not None:
        encoder = as_encoder(encoder)
        key = ("encoder", encoder, revision := encoder.revision)
        vectors = _once(corpus, key, lambda: EncoderFeatures.of(corpus, encoder))

    def build() -> Features:
        found = Features.of(corpus, features, vectors, linked=linked)
        if encoder is None:
            return found
        return replace(found, encoder_name=encoder.name, encoder_revision=revision)

    if features is None or isinstance(features, str):
        return _once(corpus, ("features", features, vectors, linked), build)
    return build()  # a matrix may have changed since the last run


def _weights(weights: Prior, features: Features, num_topics: int) -> Any:
    shape = (num_topics, len(features.names))
    if weights is None:
        scales = np.full(shape[1], WEIGHT_SCALE)
        if features.encoder is not None:
            scales[-features.encoder.means.shape[1] :] = ENCODER_WEIGHT_SCALE
        weights = dist.Normal(0.0, scales)
    if isinstance(weights, dist.Distribution):
        sizes = zip(weights.shape()[::-1], shape[::-1], strict=False)
        if len(weights.shape()) <= 2 and all(size in (1, full) for size, full in sizes):
            batch = shape[: 2 - len(weights.event_shape)]
            return sample("weights", weights.expand(batch).to_event(len(batch)))
    elif np.shape(weights) == shape:
        return weights
    raise CrosstopicError(
        f"weights needs a value for each of {shape[0]} topics and {shape[1]} features "
        f"({', '.join(features.names):.200}), or a Normal that broadcasts to that shape"
    )
