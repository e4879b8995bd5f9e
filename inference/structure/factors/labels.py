"""Class labels: y_d ~ Categorical(softmax(η z̄_d)), with a Normal prior on the (topic, class) η."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, special
from scipy.spatial import distance

from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import as_key
from crosstopic.inference.kernels.softmax import add_softmax_gradient
from crosstopic.inference.kernels.tallies import add_gram
from crosstopic.inference.structure import jax_terms
from crosstopic.inference.structure.checks import require, whole_number
from crosstopic.inference.structure.factor import Factor, Role
from crosstopic.inference.structure.model import Floats, Structure, Values
from crosstopic.models.internal import (
    Hyperprior,
    Indices,
    class_labels,
    class_numbers,
    document_lengths,
)
from crosstopic.models.internal import distributions as typed

if TYPE_CHECKING:
    from crosstopic.inference.structure.counts import Tallies
    from crosstopic.inference.structure.layout import Layout
    from crosstopic.inference.structure.pairing.side import Side
    from crosstopic.inference.structure.schedule import Schedule
    from crosstopic.inference.structure.tracing import Trace

_LEAPS = 8
# A document adds at most 1/2 to the curvature, and far less where the classes are well apart.
_LOG_CURVATURES = np.log(1 / 128), np.log(1 / 2)
_USUAL_CURVATURE, _RIDGE, _MODE_STEPS = 1 / 16, 1 / 25, 15  # these only guide the swap move


@dataclass(frozen=True, eq=False)
class ClassLabels(Factor):
    """The (document,) classes, numbered from 0, and -1 where there is none.

    ``keys`` are the classes' labels as text.
    """

    values: NDArray[np.int32]
    keys: tuple[str, ...]

    kind, level = "labels", "response"
    saved_arrays, saved_settings = ("values",), ("keys",)

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the observed labels."""
        if (site := trace.observed(typed.Labels)) is None:
            return None
        if any(isinstance(each["fn"], typed.Responses) for each in trace.sites.values()):
            trace.refuse(site["name"], "stands beside responses, but a fit predicts only one")
        if site["fn"].tokens is not trace.tokens:
            trace.refuse(site["name"], "takes other topics than the words do")
        values = class_numbers(trace.corpus)
        trace.same(site["name"], site["value"], values[values >= 0])
        trace.same(site["name"], site["fn"].labelled, np.flatnonzero(values >= 0))
        trace.parameter(site["name"], "eta", site["fn"].eta)
        return cls(values, tuple(str(as_key(each)) for each in class_labels(trace.corpus, values)))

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

    def roles(self, structure: Structure) -> dict[str, Role]:
        """Return η."""
        shape = (structure.num_topics, self.num_classes)
        return {"eta": Role(shape, (shape,), ("Normal",), sliced=False, axes=("topic", "class"))}

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the classes."""
        return {"class": list(self.keys)}

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require a document with words and a label for each class."""
        classes = np.arange(whole_number("the number of classes", self.num_classes, 2))
        require(self.values.dtype == np.int32 and self.values.shape == (len(corpus),), "labels")
        labelled = self.values != -1
        require(np.array_equal(np.unique(self.values[labelled]), classes), "labels")
        require("label" in corpus.documents and document_lengths(corpus)[labelled].all(), "labels")

    def reach(self, role: str, corpus: Corpus) -> NDArray[np.bool_]:
        """Return the labelled documents."""
        return self.values >= 0

    def classes(self, corpus: Corpus) -> NDArray[Any]:
        """Return the (class,) labels as the corpus's documents spell them."""
        return class_labels(corpus, self.values)

    def log_term(self, tallies: Tallies, parameters: Values) -> float:
        """Return log p(labels | topics, η)."""
        return _Regression(tallies, self.values).log_likelihood(parameters["eta"])[0]

    def pairing_scores(self, side: Side, parameters: Values) -> Any:
        """Score how near each η_k is to the coefficients that the language alone gives topic j."""
        documents = side.tallies.schedule.documents[side.documents]
        classes = np.full_like(self.values, -1)
        classes[documents] = self.values[documents]
        if classes.max() < 0:
            return 0.0
        regression, eta = _Regression(side.tallies, classes), parameters["eta"]
        own, gram = regression.rough_mode(eta.shape), regression.gram
        spread = np.diag(gram) - gram.sum(axis=1) ** 2 / gram.sum()
        gaps = distance.cdist(own, eta - eta.mean(axis=1, keepdims=True), "sqeuclidean")
        return -_USUAL_CURVATURE * spread[:, None] * gaps / 2

    def jax_term(self, layout: Layout, topics: Any, paths: Any, parameters: Any) -> Any:
        """Return `log_term` in JAX."""
        lengths, labelled = layout.tokens.lengths, np.flatnonzero(self.values >= 0)
        documents = np.repeat(np.arange(len(lengths)), lengths)
        counts = jax_terms.counts(layout, documents, len(lengths), topics)
        logs = jax.nn.log_softmax(counts[labelled] / lengths[labelled, None] @ parameters["eta"])
        return logs[np.arange(len(labelled)), self.values[labelled]].sum()

    def draw(
        self, tallies: Tallies, parameters: Values, generator: np.random.Generator
    ) -> dict[str, Floats]:
        """Update η, if it is sampled."""
        if _prior_of(tallies) is None:
            return {}
        return {"eta": self.eta_draws(tallies, parameters, 1, generator)[0]}

    def eta_draws(
        self, tallies: Tallies, parameters: Values, size: int, generator: np.random.Generator
    ) -> Floats:
        """Return the next (draw, topic, class) η given a chain's topics. A fixed η is one draw."""
        draws = [parameters["eta"]]
        if (prior := _prior_of(tallies)) is None:
            return np.array(draws)
        regression = _Regression(tallies, self.values)
        for _ in range(size):
            eta = _hamiltonian_step(regression, prior, draws[-1], generator)
            draws.append(_with_new_levels(prior, eta, generator))
        return np.array(draws[1:])

    def kernel_inputs(self, schedule: Schedule, parameters: Values) -> dict[str, Any]:
        """Return the classes in sweep order, and η."""
        return {"labels": self.values[schedule.documents], "class_eta": parameters["eta"]}

    def token_weights(self, tallies: Tallies, parameters: Values, positions: Indices) -> Any:
        """Return Y[k], scaled to a largest value of 1."""
        eta, schedule = parameters["eta"], tallies.schedule
        documents = schedule.token_documents[positions]
        classes = self.values[schedule.documents[documents]]
        rows, logs = np.flatnonzero(classes >= 0), np.zeros((len(positions), len(eta)))
        lengths = schedule.document_lengths[documents[rows], None]
        others = tallies.documents.dense(documents[rows]) @ eta
        others -= eta[tallies.topics[positions[rows]]]
        for topic, gains in enumerate(eta):
            by_class = special.log_softmax((others + gains) / lengths, axis=1)
            logs[rows, topic] = by_class[np.arange(len(rows)), classes[rows]]
        return np.exp(logs - logs.max(axis=1, keepdims=True))


class _Regression:
    """The labelled documents' classes and topic shares Z, in one state of a chain."""

    def __init__(self, tallies: Tallies, classes: Indices) -> None:
        documents, schedule = tallies.documents, tallies.schedule
        lengths = np.repeat(schedule.document_lengths, np.diff(documents.offsets))
        self._rows = documents.offsets, documents.topics, documents.counts / lengths
        self._classes, self._num_topics = classes[schedule.documents], documents.num_topics

    @cached_property
    def gram(self) -> Floats:
        """ZᵀZ."""
        gram, moment = np.zeros((self._num_topics,) * 2), np.zeros(self._num_topics)
        add_gram(*self._rows, np.where(self._classes < 0, np.nan, 0.0), gram, moment)
        return gram

    def log_likelihood(self, eta: Floats) -> tuple[float, Floats]:
        """Return log p(labels | Z, η) and its gradient."""
        eta, gradient = np.array(eta, order="C"), np.zeros(eta.shape)
        scratch = np.empty(eta.shape[1])
        return add_softmax_gradient(*self._rows, self._classes, eta, scratch, gradient), gradient

    def rough_mode(self, shape: tuple[int, ...]) -> Floats:
        """Return an η that fits, by steps that do not depend on the order of the topics."""

        def loss(flat: Floats) -> tuple[float, Floats]:
            value, gradient = self.log_likelihood(flat.reshape(shape))
            return float(_RIDGE * flat @ flat / 2 - value), _RIDGE * flat - gradient.ravel()

        start, steps = np.zeros(shape).ravel(), {"maxiter": _MODE_STEPS}
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=steps)
        return np.asarray(found.x).reshape(shape)


def _prior_of(tallies: Tallies) -> Hyperprior | None:
    structure = tallies.layout.structure
    return structure.sampled.get(structure.roles["eta"])


def _hamiltonian_step(
    regression: _Regression, prior: Hyperprior, start: Floats, generator: np.random.Generator
) -> Floats:
    """Make one Hamiltonian proposal, with its Metropolis test (Neal, 2011).

    The mass is a guess at the posterior's precision, drawn anew for each step. It does not depend
    on η, so the step is exact, and there is no tuning for a chain to carry.
    """
    loc, tightness = prior.parameters["loc"], prior.parameters["scale"] ** -2

    def log_posterior(eta: Floats) -> tuple[float, Floats]:
        value, gradient = regression.log_likelihood(eta)
        pull = tightness * (eta - loc)
        return value - (pull * (eta - loc)).sum() / 2, gradient - pull

    curvature = np.exp(generator.uniform(*_LOG_CURVATURES))
    mass = curvature * regression.gram + np.diag(tightness.max(axis=1))
    root = linalg.cholesky(mass, lower=True, check_finite=False)
    whitening = linalg.lapack.dtrtri(root, lower=True)[0]
    step = generator.uniform(0.5, 1.5) * start.size**-0.25

    eta, momentum = start, generator.standard_normal(start.shape)
    density, gradient = log_posterior(eta)
    before = density - (momentum**2).sum() / 2
    for _ in range(_LEAPS):
        momentum += step / 2 * (whitening @ gradient)
        eta = eta + step * (whitening.T @ momentum)
        density, gradient = log_posterior(eta)
        momentum += step / 2 * (whitening @ gradient)
    after = density - (momentum**2).sum() / 2
    return eta if after - before > -generator.standard_exponential() else start


def _with_new_levels(prior: Hyperprior, eta: Floats, generator: np.random.Generator) -> Floats:
    """Draw what a topic adds to all classes alike. The labels say nothing of that."""
    tightness = prior.parameters["scale"] ** -2
    precision = tightness.sum(axis=1)
    mean = (tightness * (prior.parameters["loc"] - eta)).sum(axis=1) / precision
    return np.asarray(eta + generator.normal(mean, precision**-0.5)[:, None])
