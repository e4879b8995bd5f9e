"""The document prior from features: α_gk = A softmax(log α + Λ x_g)_k, with A = Σ_k α_k."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from crosstopic.corpus import Corpus
from crosstopic.inference.structure.checks import require
from crosstopic.inference.structure.factor import Role
from crosstopic.inference.structure.factors.documents import DocumentPrior
from crosstopic.inference.structure.factors.features import regression
from crosstopic.inference.structure.factors.features.kernels import add_table_counts
from crosstopic.inference.structure.model import Floats, Structure, Unseen, Values
from crosstopic.inference.structure.slicing import draw_concentration
from crosstopic.models.internal import (
    FeatureDirichlets,
    Features,
    Hyperprior,
    Indices,
    feature_alpha,
)

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.tracing import Trace

# Updates of Λ may take this share of the sweeps' time. An encoder's topics hang on them.
_ALLOWANCE, _ENCODER_ALLOWANCE = 0.25, 0.9
_RAREST_UPDATE = 0.05
_START_SHARPNESS = 8.0
_CLUSTERED_ROWS = 20_000

_REGRESSIONS: WeakKeyDictionary[Hyperprior, regression.Regression] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class FeaturePrior(DocumentPrior):
    """A row of α for each distinct row of the ``features``. The role ``weights`` is Λ."""

    features: Features = field(kw_only=True)

    kind = "feature_prior"
    distribution = FeatureDirichlets

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the site of θ, and Λ."""
        if (prior := super().read(trace)) is not None:
            name, theta = trace.thetas[-1]
            trace.parameter(name, "weights", theta.weights)
        return prior

    @classmethod
    def of(cls, distribution: Any, groups: Indices) -> Self:
        """Take the features."""
        features = distribution.features
        return cls(int(distribution.event_shape[0]), features.rows, features=features)

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return α and Λ. Both are drawn here, from one set of table counts."""
        shape = (self.num_topics, len(self.features.names))
        return {
            "alpha": replace(super().roles(structure)["alpha"], sliced=False),
            "weights": Role(shape, (shape,), ("Normal",), sliced=False, axes=("topic", "feature")),
        }

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require a finite column for each feature's name."""
        matrix = self.features.matrix
        require(matrix.shape[1] == len(self.features.names), "features")
        require(np.isfinite(matrix), "features")
        super().check(structure, corpus)

    def axis_labels(self) -> dict[str, list[str]]:
        """Name the columns of Λ."""
        return {"feature": list(self.features.names)}

    def table(self, parameters: Values) -> Floats:
        """Return the (row, topic) α."""
        return self.alpha_of(parameters, self.features.matrix)

    def alpha_of(self, parameters: Values, matrix: Floats) -> Floats:
        """Return the (row, topic) α of any (row, feature) matrix."""
        alpha, weights = parameters["alpha"], parameters["weights"]
        numpy = jnp if isinstance(alpha, jax.Array) or isinstance(weights, jax.Array) else np
        table: Floats = feature_alpha(alpha, weights, matrix, numpy)
        return table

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
        self, tallies: Tallies, parameters: Values, documents: Indices, in_group: Any, in_cell: Any
    ) -> Any:
        """Return n(k, g) + α_gk."""
        rows = self.rows[tallies.schedule.documents[documents]]
        return in_group + self.alpha_of(parameters, self.features.matrix[rows])

    def start(self, layout: Layout, generator: np.random.Generator) -> dict[str, Floats]:
        """Point each topic's weights at one k-means centre of the encoder's features."""
        prior = layout.structure.sampled.get(layout.structure.roles["weights"])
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
        if (seeds := layout.structure.words.seed_words) is None:
            return vectors[:0]
        tokens, sums = layout.tokens, np.zeros((len(seeds.names), vectors.shape[1]))
        rows = np.repeat(self.rows_of(np.arange(len(tokens.lengths))), tokens.lengths)
        for topic in np.unique(seeds.topics):
            own = rows[np.isin(tokens.words, seeds.words[seeds.topics == topic])]
            sums[topic] = np.bincount(own, minlength=len(vectors)) @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.asarray(np.divide(sums, lengths, out=sums, where=lengths > 0))

    def draw(
        self, tallies: Tallies, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """In a random share of the sweeps, draw table counts, and given them Λ and α.

        Table counts l turn Π Γ(α_gk + n_gk) / Γ(α_gk) into Π α_gk ** l_gk, in which Λ and A part.
        """
        structure, drawn = tallies.layout.structure, {}
        of_alpha, of_weights = (
            structure.sampled.get(structure.roles[role]) for role in ("alpha", "weights")
        )
        if not (of_alpha or of_weights) or generator.random() >= self.update_rate(tallies.layout):
            return {}
        tables = self._table_counts(tallies, parameters, generator)
        if of_weights is not None:
            if of_weights not in _REGRESSIONS:
                normal = of_weights.parameters["loc"], of_weights.parameters["scale"]
                _REGRESSIONS[of_weights] = regression.Regression.of(self.features.matrix, *normal)
            offsets = np.log(parameters["alpha"]) * np.ones(self.num_topics)
            update = _REGRESSIONS[of_weights].update
            drawn["weights"] = update(parameters["weights"], offsets, tables, generator)
        if of_alpha is not None:
            lengths, repeats = np.unique(tallies.schedule.group_lengths, return_counts=True)
            num_tables = tables.sum(dtype=np.float64)

            def likelihood(alpha: Floats) -> Any:
                return num_tables * np.log(alpha) + repeats @ special.betaln(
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
        self, tallies: Tallies, parameters: Values, generator: np.random.Generator
    ) -> regression.Singles:
        table, groups = self.table(parameters), tallies.groups
        tables, state = np.zeros(table.shape, np.float32), regression.generator_state(generator)
        rows = tallies.schedule.text.group_priors
        add_table_counts(groups.offsets, groups.topics, groups.counts, rows, table, state, tables)
        return tables


def _centres(vectors: Floats, count: int, first: Floats, generator: np.random.Generator) -> Floats:
    """Return up to ``count`` centres of length 1, by spherical k-means from a k-means++ start.

    The ``first`` centres start as given, in place of those nearest to them.
    """
    from sklearn.cluster import kmeans_plusplus

    # scikit-learn's own KMeans sums in threads, whose order would change the last bits.
    seed = int(generator.integers(2**31))
    centres = kmeans_plusplus(vectors, min(count, len(vectors)), random_state=seed)[0]
    _, replaced = optimize.linear_sum_assignment(first @ centres.T, maximize=True)
    centres = np.vstack([first, np.delete(centres, replaced, axis=0)])
    for _ in range(20):
        nearest = (vectors @ centres.T).argmax(axis=1)
        members = np.ones(len(vectors)), (nearest, np.arange(len(vectors)))
        sums = sparse.csr_array(members, (len(centres), len(vectors))) @ vectors
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.divide(sums, lengths, out=centres, where=lengths > 0)
    return np.asarray(centres)
