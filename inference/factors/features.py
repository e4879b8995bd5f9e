"""The document prior from features: α_gk = A softmax(log α + Λ x_g)_k, with A = Σ_k α_k.

Given table counts l, Λ is a multinomial logistic regression. Given also u_r ~ Gamma(Σ_k l_rk) /
Σ_k exp(η_rk), with η = X Λᵀ, the topics are independent Poisson regressions: Σ_r l_rk η_rk −
u_r exp(η_rk). Each takes a Hamiltonian step. Its mass matrix Σ_r l_rk x_r x_rᵀ is close to its
curvature, and does not depend on Λ.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, cast
from weakref import WeakKeyDictionary

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import without_folders
from crosstopic.inference import kernels
from crosstopic.inference.arrays.checks import require
from crosstopic.inference.arrays.counts import Counts
from crosstopic.inference.arrays.layout import Layout
from crosstopic.inference.arrays.priors import Floats, Role, Values, draw_concentration
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.factors.documents import DocumentPrior
from crosstopic.inference.factors.factor import namespace
from crosstopic.inference.factors.hamiltonian import hamiltonian_step
from crosstopic.models.internal import (
    SMALLEST_PRIOR,
    Features,
    Hyperprior,
    Indices,
)

if TYPE_CHECKING:  # it imports JAX
    from crosstopic.inference.arrays.sites import Sites


# Updates of Λ may take this share of the sweeps' time. An encoder's topics hang on them.
_ALLOWANCE, _ENCODER_ALLOWANCE = 0.25, 0.9
_RAREST_UPDATE = 0.05
_START_SHARPNESS = 8.0
_CLUSTERED_ROWS = 20_000

_REGRESSIONS: WeakKeyDictionary[Features, dict[Hyperprior, _Regression]] = WeakKeyDictionary()

Singles = NDArray[np.float32]

_LEAPFROG_STEPS = 3
_ENTRIES_PER_FEATURE = 24  # of a topic's counts, that its mass matrix is estimated from
_ENTRIES_AT_ONCE = 65_536
# A quarter turn gives an independent draw. Shorter steps get a chain out of the tails.
_STEP_SIZES, _STEP_SHARES = np.array([0.5, 0.25, 0.06]), np.array([0.8, 0.15, 0.05])


@dataclass(frozen=True, eq=False)
class FeaturePrior(DocumentPrior):
    """A row of α for each distinct row of the ``features``. The role ``weights`` is Λ."""

    features: Features = field(kw_only=True)

    kind, inputs = "feature_prior", "the covariates, their formula or the encoder"
    distribution = "FeatureDirichlets"

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the site of θ, and Λ."""
        if (prior := super().read(sites)) is not None:
            name, theta = sites.thetas[-1]
            sites.parameter(name, "weights", theta.weights)
        return prior

    @classmethod
    def of(cls, distribution: Any, groups: Indices) -> Self:
        """Take the features."""
        features = distribution.features
        return cls(int(distribution.event_shape[0]), features.rows, features=features)

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return α and Λ. Both are drawn here, from one set of table counts."""
        shape = (self.num_topics, len(self.features.names))
        return {
            "alpha": replace(super().roles(num_topics)["alpha"], sliced=False),
            "weights": Role(shape, (shape,), ("Normal",), sliced=False, axes=("topic", "feature")),
        }

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require a finite column for each feature's name."""
        matrix = self.features.matrix
        require(matrix.shape[1] == len(self.features.names), "features")
        require(np.isfinite(matrix), "features")
        super().check(corpus, num_topics)

    def axis_labels(self) -> dict[str, list[str]]:
        """Name the columns of Λ."""
        return {"feature": list(self.features.names)}

    @property
    def has_encoder(self) -> bool:
        """Whether some features are an encoder's."""
        return self.features.encoder is not None

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Name the formula and the encoder."""
        rows, features = {}, self.features
        if features.design is not None:
            size = len(features.design.names) - 1
            rows["prevalence"] = f"{features.design.formula} ({size} column{'s' * (size != 1)})"
        if features.given is not None:
            rows["features"] = f"{features.given.shape[1]}, given as a matrix"
        if features.encoder is not None:
            revision = features.encoder_revision and f" at revision {features.encoder_revision}"
            name, size = without_folders(features.encoder_name), features.encoder.means.shape[1]
            rows["encoder"] = f"{name}{revision} ({size} components)"
        return rows

    def table(self, parameters: Values) -> Floats:
        """Return the (row, topic) α."""
        return self.alpha_of(parameters, self.features.matrix)

    def alpha_of(self, parameters: Values, matrix: Floats) -> Floats:
        """Return the (row, topic) α of any (row, feature) matrix."""
        numpy = namespace(parameters["alpha"], parameters["weights"])
        alpha = parameters["alpha"] * numpy.ones(self.num_topics)
        table = matrix @ parameters["weights"].T
        table += numpy.log(alpha)
        table -= table.max(axis=1, keepdims=True)
        table = numpy.exp(table)
        table *= alpha.sum() / table.sum(axis=1, keepdims=True)
        return cast(Floats, numpy.maximum(table, SMALLEST_PRIOR))

    def for_unseen(self, unseen: Unseen) -> DocumentPrior:
        """Return the prior of pieces, from their documents' columns and their own words alone."""
        tokens = unseen.tokens
        words = tokens.words, tokens.document_offsets, tokens.document_languages
        parts = {"with_columns": unseen.with_columns, "with_encoder": unseen.with_encoder}
        features = self.features.for_unseen(
            unseen.corpus, unseen.sources, unseen.groups, *words, **parts
        )
        return replace(self, rows=features.rows, features=features)

    def document_weights(
        self,
        counts: Counts,
        parameters: Values,
        documents: Indices,
        in_group: Any,
        in_language: Any,
    ) -> Any:
        """Return n(k, g) + α_gk."""
        rows = self.rows[counts.schedule.documents[documents]]
        return in_group + self.alpha_of(parameters, self.features.matrix[rows])

    def start(self, layout: Layout, generator: np.random.Generator) -> dict[str, Floats]:
        """Point each topic's weights at one k-means centre of the encoder's features."""
        prior = layout.priors.hyperprior("weights")
        if prior is None or self.features.encoder is None:
            return {}
        size = self.features.encoder.means.shape[1]
        chosen = generator.permutation(len(self.features.matrix))[:_CLUSTERED_ROWS]
        vectors = self.features.matrix[:, -size:]
        seeded = self._seeded_centres(layout, vectors)
        centres = _centres(vectors[chosen], self.num_topics, seeded, generator)
        weights = np.array(prior.parameters["loc"])
        weights[: len(centres), -size:] += _START_SHARPNESS * centres
        return {"weights": weights}

    def _seeded_centres(self, layout: Layout, vectors: Floats) -> Floats:
        """Return the first topics' directions: those of the documents of their seed words."""
        if (seeds := layout.seed_words) is None:
            return vectors[:0]
        tokens, sums = layout.tokens, np.zeros((len(seeds.names), vectors.shape[1]))
        rows = np.repeat(layout.alpha_rows, tokens.lengths)
        for topic in np.unique(seeds.topics):
            own = rows[np.isin(tokens.words, seeds.words[seeds.topics == topic])]
            sums[topic] = np.bincount(own, minlength=len(vectors)) @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.asarray(np.divide(sums, lengths, out=sums, where=lengths > 0))

    def draw(
        self, counts: Counts, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """In a random share of the sweeps, draw table counts, and given them Λ and α.

        Table counts l turn Π Γ(α_gk + n_gk) / Γ(α_gk) into Π α_gk ** l_gk, in which Λ and A part.
        """
        priors, drawn = counts.layout.priors, {}
        of_alpha, of_weights = priors.hyperprior("alpha"), priors.hyperprior("weights")
        if not (of_alpha or of_weights) or generator.random() >= self.update_rate(counts.layout):
            return {}
        tables = self._table_counts(counts, parameters, generator)
        if of_weights is not None:
            # An updated fit has the same prior, but other features.
            known = _REGRESSIONS.setdefault(self.features, {})
            if of_weights not in known:
                normal = of_weights.parameters["loc"], of_weights.parameters["scale"]
                known[of_weights] = _Regression.of(self.features.matrix, *normal)
            offsets = np.log(parameters["alpha"]) * np.ones(self.num_topics)
            update = known[of_weights].update
            drawn["weights"] = update(parameters["weights"], offsets, tables, generator)
        if of_alpha is not None:
            lengths, repeats = np.unique(counts.schedule.group_lengths, return_counts=True)
            num_tables = tables.sum(dtype=np.float64)

            def likelihood(alpha: Floats) -> Any:
                return num_tables * np.log(alpha) + repeats @ scipy.special.betaln(
                    self.num_topics * alpha, lengths
                )

            drawn["alpha"] = draw_concentration(
                of_alpha, likelihood, parameters["alpha"], generator
            )
        return drawn

    def update_rate(self, layout: Layout) -> float:
        """Return the probability of an update after a sweep. Only the problem's size decides it."""
        (rows, size), tokens = self.features.matrix.shape, len(layout.tokens.words)
        # Rough costs, in units of one token's draw.
        by_topic = rows * (0.8 + 0.012 * size) + 0.02 * size**3
        cost = 0.4 * tokens + self.num_topics * min(by_topic, rows * size**2 + size**3)
        allowance = _ALLOWANCE if self.features.encoder is None else _ENCODER_ALLOWANCE
        return float(np.clip(max(allowance * tokens, 30_000) / cost, _RAREST_UPDATE, 1.0))

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the design as data, and the vocabulary's vectors."""
        settings, arrays = self.features.saved()
        return {"num_topics": self.num_topics, **settings}, arrays

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        features = Features.restored(settings, arrays, corpus)
        return cls(settings["num_topics"], features.rows, features=features)

    def _table_counts(
        self, counts: Counts, parameters: Values, generator: np.random.Generator
    ) -> Singles:
        table, groups = self.table(parameters), counts.groups
        tables, state = np.zeros(table.shape, np.float32), kernels.generator_state(generator)
        rows = counts.schedule.text.group_priors
        kernels.add_table_counts(
            groups.offsets, groups.topics, groups.counts, rows, table, state, tables
        )
        return tables


def _centres(vectors: Floats, count: int, first: Floats, generator: np.random.Generator) -> Floats:
    """Return up to ``count`` centres of length 1, by spherical k-means from a k-means++ start.

    The ``first`` centres stay as given, in place of those nearest to them.
    """
    from sklearn.cluster import kmeans_plusplus

    # scikit-learn's own KMeans sums in threads, whose order would change the last bits.
    seed = int(generator.integers(2**31))
    centres = kmeans_plusplus(vectors, min(count, len(vectors)), random_state=seed)[0]
    _, replaced = scipy.optimize.linear_sum_assignment(first @ centres.T, maximize=True)
    centres = np.vstack([first, np.delete(centres, replaced, axis=0)])
    for _ in range(20):
        nearest = (vectors @ centres.T).argmax(axis=1)
        members = np.ones(len(vectors)), (nearest, np.arange(len(vectors)))
        sums = sparse.csr_array(members, (len(centres), len(vectors))) @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        lengths[np.flatnonzero(first.any(axis=1))] = 0  # or one might take in another subject
        centres = np.divide(sums, lengths, out=centres, where=lengths > 0)
    return np.asarray(centres)


@dataclass(frozen=True, eq=False)
class _Regression:
    """A (row, feature) matrix, and the (topic, feature) Normal prior of its weights.

    Sums over the rows are in single precision, like the sweeps' α.
    """

    matrix: Singles
    sizes: Singles  # (row,) squared lengths, with the columns on one scale
    gram: Floats  # (feature, feature) the rows' mean outer product
    location: Floats
    precision: Floats

    @classmethod
    def of(cls, matrix: Floats, location: Floats, scale: Floats) -> _Regression:
        """Prepare what all updates have in common."""
        gram = matrix.T @ matrix / len(matrix)
        sizes = np.einsum("rf,rf,f->r", matrix, matrix, 1 / np.maximum(np.diag(gram), 1e-300))
        return cls(matrix.astype(np.float32), sizes.astype(np.float32), gram, location, scale**-2)

    def update(
        self, weights: Floats, offsets: Floats, tables: Singles, generator: np.random.Generator
    ) -> Floats:
        """Return the next weights, given (row, topic) table counts and (topic,) offsets of η."""
        with np.errstate(all="ignore"):  # a step that overflows is rejected
            exposures = np.log(generator.gamma(tables.sum(axis=1, dtype=np.float64)))
            exposures -= self._log_totals(weights, offsets)
            poisson = _Poisson(self, exposures.astype(np.float32), offsets, self._moments(tables))
            roots = self._root(tables, generator)
            weights = hamiltonian_step(
                poisson.density,
                weights,
                partial(np.einsum, "kij,kj->ki", roots),
                partial(np.einsum, "kij,ki->kj", roots),
                generator.choice(_STEP_SIZES, len(weights), p=_STEP_SHARES),
                _LEAPFROG_STEPS,
                generator,
            )
        return weights + self._common_shift(weights, generator)

    def pieces(self) -> list[slice]:
        """Cut the rows so that a (row, topic) array stays in the processor's cache."""
        step = max(16, _ENTRIES_AT_ONCE // len(self.location))
        return [slice(start, start + step) for start in range(0, len(self.matrix), step)]

    def _log_totals(self, weights: Floats, offsets: Floats) -> Floats:
        totals, singles = np.empty(len(self.matrix)), weights.astype(np.float32)
        for piece in self.pieces():
            logits = singles @ self.matrix[piece].T
            logits += offsets.astype(np.float32)[:, None]
            logits -= (peaks := logits.max(axis=0))
            totals[piece] = peaks + np.log(np.exp(logits, out=logits).sum(axis=0))
        return totals

    def _moments(self, tables: Singles) -> Floats:
        moments = np.zeros(self.location.shape)
        for piece in self.pieces():
            moments += tables[piece].T @ self.matrix[piece]
        return moments

    def _root(self, tables: Singles, generator: np.random.Generator) -> Floats:
        """Return each topic's R, such that Rᵀ R is the inverse of its mass matrix."""
        num_topics, size = self.location.shape
        information = np.zeros((num_topics, size, size))
        rates = _ENTRIES_PER_FEATURE * max(size, 16) / np.maximum(self.sizes @ tables, 1.0)
        state = kernels.generator_state(generator)
        kernels.add_information(tables, self.matrix, self.sizes, rates, state, information)
        information += self.gram  # a topic without tables has some curvature too
        diagonal = np.einsum("kff->kf", information)
        diagonal += 1e-6 * diagonal + self.precision
        return np.asarray(np.linalg.inv(np.linalg.cholesky(information)), np.float64)

    def _common_shift(self, weights: Floats, generator: np.random.Generator) -> Floats:
        """Draw what may be added to all topics' weights, which only the prior can tell."""
        total = self.precision.sum(axis=0)
        mean = (self.precision * (self.location - weights)).sum(axis=0) / total
        return np.asarray(mean + generator.standard_normal(len(total)) / np.sqrt(total))


@dataclass(frozen=True, eq=False)
class _Poisson:
    """The topics' independent posteriors, given the (row,) log u."""

    regression: _Regression
    exposures: Singles
    offsets: Floats
    moments: Floats

    def density(self, weights: Floats) -> tuple[Any, Any]:
        """Return each topic's log density, and its gradient."""
        regression, singles = self.regression, weights.astype(np.float32)
        total, expected = np.zeros(len(weights)), np.zeros(weights.shape)
        offsets = self.offsets.astype(np.float32)[:, None]
        for piece in regression.pieces():
            means = singles @ regression.matrix[piece].T
            means += self.exposures[piece]
            means += offsets
            np.exp(means, out=means)
            total += means.sum(axis=1)
            expected += means @ regression.matrix[piece]
        away = weights - regression.location
        # Both large terms take the rounded weights, so that the rounding cancels.
        density = (self.moments * singles - regression.precision * away**2 / 2).sum(axis=1) - total
        return density, self.moments - expected - regression.precision * away
