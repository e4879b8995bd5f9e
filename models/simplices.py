"""Many Dirichlets of different sizes, laid end to end along the last axis."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from numpyro.distributions import Distribution, constraints
from numpyro.distributions.transforms import Transform, biject_to

from crosstopic.models.tokens import Indices


def segment_sum(values: Any, segments: Indices) -> Any:
    """Sum the last axis by ascending segment numbers."""
    sums = jax.ops.segment_sum(jnp.moveaxis(values, -1, 0), segments, int(segments[-1]) + 1)
    return jnp.moveaxis(sums, 0, -1)


def segment_logsumexp(values: Any, segments: Indices) -> Any:
    """Return the log of the sum of exponentials of the last axis, by ascending segment numbers."""
    peaks = jax.ops.segment_max(jnp.moveaxis(values, -1, 0), segments, int(segments[-1]) + 1)
    peaks = jax.lax.stop_gradient(jnp.moveaxis(peaks, 0, -1))
    return peaks + jnp.log(segment_sum(jnp.exp(values - peaks[..., segments]), segments))


def probabilities(log_probabilities: Any) -> Any:
    """Exponentiate, but never to zero: under a prior of 0.01 many would be, and score infinity."""
    return jnp.maximum(jnp.exp(log_probabilities), np.finfo(log_probabilities.dtype).tiny)


class _OnSimplices(constraints.Constraint):  # type: ignore[misc]
    event_dim = 1

    def __init__(self, segments: Indices) -> None:
        self.segments = segments

    def __call__(self, value: Any) -> Any:
        sums_to_one = jnp.abs(segment_sum(value, self.segments) - 1) < 1e-4
        return (value >= 0).all(axis=-1) & sums_to_one.all(axis=-1)

    def feasible_like(self, prototype: Any) -> Any:
        return jnp.broadcast_to(1 / np.bincount(self.segments)[self.segments], prototype.shape)

    def tree_flatten(self) -> Any:
        return (), ((), {"segments": self.segments})


class _SoftmaxBySegment(Transform):  # type: ignore[misc]
    """Map free logits onto the simplices. The first logit of each segment is zero."""

    domain = constraints.real_vector

    def __init__(self, segments: Indices) -> None:
        self.segments = segments

    @property
    def codomain(self) -> Any:
        return _OnSimplices(self.segments)

    @property
    def _free(self) -> Indices:
        return 1 + np.flatnonzero(np.diff(self.segments) == 0)

    def __call__(self, free: Any) -> Any:
        logits = jnp.zeros(self.forward_shape(free.shape), free.dtype).at[..., self._free].set(free)
        return probabilities(logits - segment_logsumexp(logits, self.segments)[..., self.segments])

    def _inverse(self, value: Any) -> Any:
        firsts = np.searchsorted(self.segments, self.segments[self._free])
        return jnp.log(value[..., self._free]) - jnp.log(value[..., firsts])

    def log_abs_det_jacobian(self, free: Any, value: Any, intermediates: Any = None) -> Any:
        return jnp.log(value).sum(axis=-1)

    def forward_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-1], len(self.segments))

    def inverse_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*shape[:-1], len(self._free))

    def tree_flatten(self) -> Any:
        return (), ((), {"segments": self.segments})


biject_to.register(_OnSimplices, lambda support: _SoftmaxBySegment(support.segments))


class Simplices(Distribution):  # type: ignore[misc]
    """For each topic, independent Dirichlets over the runs of equal ``segments``."""

    def __init__(self, segments: Indices, num_topics: int) -> None:
        self.segments = np.unique(segments, return_inverse=True)[1]
        super().__init__(batch_shape=(num_topics,), event_shape=(len(segments),))

    @property
    def support(self) -> Any:
        """Positive vectors that sum to 1 within each segment."""
        return _OnSimplices(self.segments)

    def concentrations(self) -> Any:
        """Return the Dirichlet parameters, one for each element of the event."""
        raise TypeError(f"{type(self).__name__} must define its concentrations")

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Any:
        """Draw in log space, since small concentrations underflow."""
        logs = jax.random.loggamma(key, self.concentrations(), self.shape(sample_shape))
        return probabilities(logs - segment_logsumexp(logs, self.segments)[..., self.segments])

    def log_prob(self, value: Any) -> Any:
        """Return the sum of the segments' log densities."""
        priors = jnp.asarray(self.concentrations())
        normaliser = gammaln(segment_sum(priors, self.segments)).sum(-1) - gammaln(priors).sum(-1)
        return ((priors - 1) * jnp.log(value)).sum(axis=-1) + normaliser
