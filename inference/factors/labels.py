"""Class labels: y_d ~ Categorical(softmax(η z̄_d)), with a Normal prior on the (topic, class) η."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import as_key
from crosstopic.inference import kernels
from crosstopic.inference.arrays.checks import require
from crosstopic.inference.arrays.counts import Counts, LanguageCounts
from crosstopic.inference.arrays.priors import Floats, Role, Values
from crosstopic.inference.factors.factor import namespace
from crosstopic.inference.factors.hamiltonian import hamiltonian_step
from crosstopic.inference.factors.target import Target
from crosstopic.inference.options import whole_number
from crosstopic.models.internal import (
    Hyperprior,
    class_labels,
    class_numbers,
    document_lengths,
)

if TYPE_CHECKING:  # it imports JAX
    from crosstopic.inference.arrays.sites import Sites


_LEAPFROG_STEPS = 8
_MOST_NAMED = 8
# A document adds at most 1/2 to the curvature, and far less where the classes are well apart.
_LOG_CURVATURES = np.log(1 / 128), np.log(1 / 2)
_USUAL_CURVATURE, _RIDGE, _MODE_STEPS = 1 / 16, 1 / 25, 15  # these only guide the swap move


@dataclass(frozen=True, eq=False)
class ClassLabels(Target):
    """The (document,) classes, numbered from 0, and -1 where there is none.

    ``keys`` are the classes' labels as text.
    """

    keys: tuple[str, ...]

    kind, column, inputs = "labels", "label", "the labels"
    saved_settings = ("keys",)

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the observed labels."""
        if (site := cls.read_site(sites, "Labels")) is None:
            return None
        labels = cls.of(sites.corpus)
        sites.same(site["name"], site["value"], labels.values[labels.values >= 0])
        sites.same(site["name"], site["fn"].labelled, np.flatnonzero(labels.values >= 0))
        return labels

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        """Take the labels that a model may learn from."""
        values = class_numbers(corpus)
        return cls(values, tuple(str(as_key(each)) for each in class_labels(corpus, values)))

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        return cls(arrays["values"], tuple(map(str, settings["keys"])))

    @property
    def num_classes(self) -> int:
        """The number of classes."""
        return len(self.keys)

    @cached_property
    def targets(self) -> Floats:
        """The (document,) classes as floats, NaN where there is none."""
        return np.where(self.values < 0, np.nan, self.values)

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return η."""
        shape = (num_topics, self.num_classes)
        return {"eta": Role(shape, (shape,), ("Normal",), sliced=False, axes=("topic", "class"))}

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the classes."""
        return {"class": list(self.keys)}

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require a document with words and a label for each class."""
        classes = np.arange(whole_number("the number of classes", self.num_classes, 2))
        require(self.values.dtype == np.int32 and self.values.shape == (len(corpus),), "labels")
        labelled = self.values != -1
        require(np.array_equal(np.unique(self.values[labelled]), classes), "labels")
        require("label" in corpus.documents and document_lengths(corpus)[labelled].all(), "labels")

    def classes(self, corpus: Corpus) -> NDArray[Any]:
        """Return the (class,) labels as the corpus's documents spell them."""
        return class_labels(corpus, self.values)

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Count the labelled documents, and name the first classes."""
        names = ", ".join(f"{name!r:.40}" for name in self.keys[:_MOST_NAMED])
        more = " and more" if self.num_classes > _MOST_NAMED else ""
        labelled = f"{np.count_nonzero(self.values >= 0):,} documents"
        return {"labels": f"{labelled} in {self.num_classes:,} classes: {names}{more}"}

    def log_likelihoods(self, scores: Any, targets: Floats, parameters: Values) -> Any:
        """Return the log softmax of each document's class."""
        numpy, gaps = namespace(scores), scores - scores.max(axis=1, keepdims=True)
        own = gaps[np.arange(len(targets)), targets.astype(np.int64)]
        return own - numpy.log(numpy.exp(gaps).sum(axis=1))

    def log_term(self, counts: Counts, parameters: Values) -> float:
        """Return log p(labels | topics, η), without a (document, class) table."""
        return self.with_gradient(counts, parameters["eta"])[0]

    def with_gradient(
        self, counts: Counts, eta: Floats, language: int | None = None
    ) -> tuple[float, Floats]:
        """Return log p(labels | Z, η) and its gradient, over the documents of `targets_in`."""
        eta, gradient = np.array(eta, order="C"), np.zeros(eta.shape)
        targets, scratch = self.targets_in(counts.schedule, language), np.empty(eta.shape[1])
        offsets, topics, shares = counts.shares
        value = kernels.add_softmax_gradient(
            offsets, topics, shares, targets, eta, scratch, gradient
        )
        return value, gradient

    def pairing_scores(self, own: LanguageCounts, parameters: Values) -> Any:
        """Score how near each η_k is to the coefficients that the language alone gives topic j."""
        eta, (gram, _) = parameters["eta"], own.whole.total(self.moments, own.language)
        if not gram.any():
            return 0.0
        alone = _Regression(self, own.whole, own.language).rough_mode(eta.shape)
        spread = np.diag(gram) - gram.sum(axis=1) ** 2 / gram.sum()
        gaps = scipy.spatial.distance.cdist(
            alone, eta - eta.mean(axis=1, keepdims=True), "sqeuclidean"
        )
        return -_USUAL_CURVATURE * spread[:, None] * gaps / 2

    def draw(
        self, counts: Counts, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Update η, if it is sampled."""
        if counts.layout.priors.hyperprior("eta") is None:
            return {}
        return {"eta": self.eta_posterior(counts, parameters, 1, generator)[0]}

    def eta_posterior(
        self, counts: Counts, parameters: Values, size: int, generator: np.random.Generator
    ) -> Floats:
        """Return the next (draw, topic, class) η given a chain's topics. A fixed η is one draw."""
        draws = [parameters["eta"]]
        if (prior := counts.layout.priors.hyperprior("eta")) is None:
            return np.array(draws)
        regression, (gram, _) = _Regression(self, counts), counts.total(self.moments)
        for _ in range(size):
            draws.append(regression.update(draws[-1], prior, gram, generator))
        return np.array(draws[1:])

    def eta_moments(self, posterior: Floats) -> Floats:
        """Return those of the log-odds against the average class."""
        return super().eta_moments(posterior - posterior.mean(axis=2, keepdims=True))

    def coefficient_table(self, corpus: Corpus, columns: dict[str, Floats]) -> pd.DataFrame:
        """List the topics class by class."""
        classes, size = pd.Index(self.classes(corpus)), len(columns["eta"])
        topics = np.argsort(-columns["eta"], axis=0, kind="stable").T.ravel()
        numbers = np.repeat(np.arange(len(classes)), size)
        rows = pd.MultiIndex([classes, range(size)], [numbers, topics], names=["label", "topic"])
        return pd.DataFrame({name: each[topics, numbers] for name, each in columns.items()}, rows)

    def probabilities(self, chains: Iterable[tuple[Floats, Floats]]) -> Floats:
        """Average the (document, class) probabilities over the chains and their draws of η."""
        total, size = np.zeros(()), 0
        for draws, shares in chains:
            by_draw = (scipy.special.softmax(shares @ eta, axis=1) for eta in draws)
            total, size = total + sum(by_draw) / len(draws), size + 1
        return np.asarray(total / size)


@dataclass(frozen=True, eq=False)
class _Regression:
    """The multinomial logistic regression of the classes on the topic shares."""

    labels: ClassLabels
    counts: Counts
    language: int | None = None

    def log_likelihood(self, eta: Floats) -> Any:
        """Return log p(labels | Z, η) and its gradient."""
        return self.counts.total(self.labels.with_gradient, eta, self.language)

    def update(
        self, eta: Floats, prior: Hyperprior, gram: Floats, generator: np.random.Generator
    ) -> Floats:
        """Take a Hamiltonian step, given ZᵀZ.

        The mass is a guess at the posterior's precision, drawn anew for each step. So there is no
        tuning for a chain to carry.
        """
        loc, tightness = prior.parameters["loc"], prior.parameters["scale"] ** -2

        def log_posterior(blocks: Floats) -> tuple[float, Floats]:
            value, gradient = self.log_likelihood(blocks[0])
            pull = tightness * (blocks - loc)
            return value - (pull * (blocks - loc)).sum() / 2, gradient - pull

        curvature = np.exp(generator.uniform(*_LOG_CURVATURES))
        mass = curvature * gram + np.diag(tightness.max(axis=1))
        lower = scipy.linalg.cholesky(mass, lower=True, check_finite=False)
        root = scipy.linalg.lapack.dtrtri(lower, lower=True)[0]
        [moved] = hamiltonian_step(
            log_posterior,
            eta[None],  # as one block
            partial(np.matmul, root),
            partial(np.matmul, root.T),
            generator.uniform(0.5, 1.5, 1) * eta.size**-0.25,
            _LEAPFROG_STEPS,
            generator,
        )
        # The labels say nothing of what a topic adds to all classes alike.
        precision = tightness.sum(axis=1)
        mean = (tightness * (loc - moved)).sum(axis=1) / precision
        return np.asarray(moved + generator.normal(mean, precision**-0.5)[:, None])

    def rough_mode(self, shape: tuple[int, ...]) -> Floats:
        """Return an η that fits, by steps that do not depend on the order of the topics."""

        def loss(flat: Floats) -> tuple[float, Floats]:
            value, gradient = self.log_likelihood(flat.reshape(shape))
            return float(_RIDGE * flat @ flat / 2 - value), _RIDGE * flat - gradient.ravel()

        start, steps = np.zeros(shape).ravel(), {"maxiter": _MODE_STEPS}
        found = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=steps)
        return np.asarray(found.x).reshape(shape)
