"""A Pyro twin for each distribution of the blocks. A twin reads its arguments from the original.

All are in double precision: in single precision, much of a Dirichlet(0.01) draw is exactly zero.
"""

from typing import Any, ClassVar

import numpy as np
import numpyro.distributions as numpyro_dist
import pyro.distributions as dist
import torch
from torch.distributions import biject_to, constraints, transform_to
from torch.distributions.transforms import Transform

from crosstopic.corpus import CrosstopicError
from crosstopic.models.internal import FAMILIES, SMALLEST_PRIOR, FeatureDirichlets, unwrapped
from crosstopic.models.internal import distributions as typed


def twin_of(name: str, original: Any) -> Any:
    """Return the Pyro distribution that equals a NumPyro one, or refuse its site."""
    if type(original) in _TWINS:
        return _TWINS[type(original)](original)
    base = unwrapped(original)
    family = type(base).__name__
    if family not in FAMILIES or type(base) is not getattr(numpyro_dist, family):
        raise CrosstopicError(
            f"site '{name}' is a NumPyro {family}, which has no twin; use pyro.sample for it"
        )
    twin = getattr(dist, family)(*(floats(getattr(base, each)) for each in FAMILIES[family]))
    return twin.expand(original.shape()).to_event(len(original.event_shape))


def floats(values: Any) -> Any:
    """Return a float64 tensor, through which gradients still flow."""
    return (values if torch.is_tensor(values) else torch.tensor(np.array(values))).double()


def indices(values: Any) -> Any:
    """Return an int64 tensor."""
    return (values if torch.is_tensor(values) else torch.tensor(np.array(values, np.int64))).long()


def _segment_sum(values: Any, segments: Any) -> Any:
    sums = values.new_zeros(*values.shape[:-1], int(segments[-1]) + 1)
    return sums.index_add(-1, segments, values)


def _segment_logsumexp(values: Any, segments: Any) -> Any:
    lowest = values.new_full((*values.shape[:-1], int(segments[-1]) + 1), -torch.inf)
    peaks = lowest.scatter_reduce(-1, segments.expand_as(values), values.detach(), "amax")
    return peaks + _segment_sum((values - peaks[..., segments]).exp(), segments).log()


def _normalised(logs: Any, segments: Any) -> Any:
    """Exponentiate so that each segment sums to 1, but never to zero, which scores infinity."""
    shares = (logs - _segment_logsumexp(logs, segments)[..., segments]).exp()
    return shares.clamp(min=torch.finfo(shares.dtype).tiny)


class _OnSimplices(constraints.Constraint):  # type: ignore[misc]
    event_dim = 1

    def __init__(self, segments: Any) -> None:
        self.segments = segments

    def check(self, value: Any) -> Any:
        sums_to_one = (_segment_sum(value, self.segments) - 1).abs() < 1e-4
        return (value >= 0).all(-1) & sums_to_one.all(-1)


class _SoftmaxBySegment(Transform):  # type: ignore[misc]
    """Map free logits onto the simplices. The first logit of each segment is zero."""

    domain = constraints.real_vector
    bijective = True

    def __init__(self, support: _OnSimplices) -> None:
        super().__init__()
        self.codomain, self.segments = support, support.segments
        self.free = 1 + torch.nonzero(self.segments.diff() == 0)[:, 0]

    def _call(self, free: Any) -> Any:
        logits = free.new_zeros(self.forward_shape(free.shape)).index_copy(-1, self.free, free)
        return _normalised(logits.double(), self.segments)

    def _inverse(self, value: Any) -> Any:
        firsts = torch.searchsorted(self.segments, self.segments[self.free])
        return value[..., self.free].log() - value[..., firsts].log()

    def log_abs_det_jacobian(self, free: Any, value: Any) -> Any:
        return value.log().sum(-1)

    def forward_shape(self, shape: Any) -> Any:
        return torch.Size((*shape[:-1], len(self.segments)))

    def inverse_shape(self, shape: Any) -> Any:
        return torch.Size((*shape[:-1], len(self.free)))


biject_to.register(_OnSimplices, _SoftmaxBySegment)
transform_to.register(_OnSimplices, _SoftmaxBySegment)


class _Twin(dist.TorchDistribution):  # type: ignore[misc]
    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(self, original: Any) -> None:
        self.original = original
        shapes = torch.Size(original.batch_shape), torch.Size(original.event_shape)
        super().__init__(*shapes, validate_args=False)

    def expand(self, batch_shape: Any, _instance: Any = None) -> Any:
        if tuple(batch_shape) != tuple(self.batch_shape):
            raise CrosstopicError(
                "a program cannot run inside a plate; draw its particles or samples one at a time"
            )
        return self


class _Simplices(_Twin):
    """Independent Dirichlets over the runs of equal segments of the last axis."""

    def __init__(self, original: Any) -> None:
        super().__init__(original)
        self.segments = indices(getattr(original, "segments", np.zeros(original.event_shape)))

    @property
    def support(self) -> Any:
        return _OnSimplices(self.segments)

    def concentrations(self) -> Any:
        raise TypeError(f"{type(self).__name__} must define its concentrations")

    def sample(self, sample_shape: Any = ()) -> Any:
        """Draw in log space: Gamma(a) is Gamma(a + 1) times a uniform to the power 1 / a."""
        priors = self.concentrations().detach().expand(self.shape(sample_shape))
        logs = dist.Gamma(priors + 1, 1.0).sample().log()
        return _normalised(logs - torch.empty_like(logs).exponential_() / priors, self.segments)

    def log_prob(self, value: Any) -> Any:
        priors = self.concentrations()
        normaliser = _segment_sum(priors, self.segments).lgamma().sum(-1) - priors.lgamma().sum(-1)
        return ((priors - 1) * floats(value).log()).sum(-1) + normaliser


class _Dirichlets(_Simplices):
    support = constraints.simplex

    def concentrations(self) -> Any:
        return floats(self.original.concentration).expand(self.shape())


class _SeededDirichlets(_Dirichlets):
    def concentrations(self) -> Any:
        return super().concentrations() + floats(self.original.excess.toarray())


class _SoftLinkedDirichlets(_Dirichlets):
    def concentrations(self) -> Any:
        original = self.original
        counts = torch.zeros(original.links.shape[1], *self.event_shape, dtype=torch.float64)
        places = indices(original.source_documents), indices(original.source_topics)
        counts = counts.index_put(places, floats(1), accumulate=True)
        links = original.links[original.targets].tocoo()
        borrowed = floats(links.data)[:, None] * counts[indices(links.col)]
        return super().concentrations().index_add(0, indices(links.row), borrowed)


class _FeatureDirichlets(_Dirichlets):
    def concentrations(self) -> Any:
        original = self.original
        alpha = floats(original.concentration).expand(self.event_shape)
        logits = alpha.log() + floats(original.features.matrix) @ floats(original.weights).T
        return (alpha.sum() * logits.softmax(-1)).clamp(min=SMALLEST_PRIOR)[indices(original.rows)]


class _DirichletForest(_Simplices):
    def concentrations(self) -> Any:
        original, forest = self.original, self.original.forest
        scales = floats(original.beta)
        if forest.fixed_emission is None:
            emits = torch.tensor(np.array(forest.edge_emits))
            scales = torch.where(emits, floats(original.emission), scales)
        depths, weights = floats(forest.edge_depths), floats(forest.edge_weights)
        return scales * floats(original.growth) ** depths * weights + floats(original.excess())


class _LanguageShares(_Simplices):
    def concentrations(self) -> Any:
        return floats(self.original.chi).expand(self.event_shape)


class _Choices(_Twin):
    """One categorical draw for each token, from a table that is never expanded to all tokens."""

    @property
    def support(self) -> Any:
        return constraints.integer_interval(0, self.original.num_outcomes - 1)

    def _draw(self, sample_shape: Any, table: Any, rows: Any) -> Any:
        """Bisect each token's row of running sums at a uniform point."""
        sums, shape = table.detach().cumsum(-1), torch.Size((*sample_shape, len(rows)))
        point = torch.rand(shape, dtype=torch.float64) * sums[rows, -1]
        low = torch.zeros(shape, dtype=torch.long)
        high = low + sums.shape[-1] - 1
        for _ in range(sums.shape[-1].bit_length()):
            middle = (low + high) // 2
            beyond = (sums[rows, middle] <= point) & (low < high)
            low, high = torch.where(beyond, middle + 1, low), torch.where(beyond, high, middle)
        return low


class _Topics(_Choices):
    has_enumerate_support = True

    def sample(self, sample_shape: Any = ()) -> Any:
        return self._draw(sample_shape, floats(self.original.shares), indices(self.original.rows))

    def log_prob(self, value: Any) -> Any:
        return floats(self.original.shares)[indices(self.original.rows), indices(value)].log()

    def enumerate_support(self, expand: bool = True) -> Any:
        topics = torch.arange(self.original.num_outcomes)[:, None]
        return topics.expand(-1, *self.batch_shape) if expand else topics


class _Languages(_Choices):
    def _table(self) -> tuple[Any, Any]:
        """Return the ((topic, group), language) shares, and each token's row."""
        shares, present = floats(self.original.shares), self.original.present
        table = shares.new_zeros(len(shares), present.size)
        table = table.index_copy(1, indices(np.flatnonzero(present)), shares)
        rows = indices(self.original.topics) * len(present) + indices(self.original.groups)
        return table.reshape(-1, present.shape[1]), rows

    def sample(self, sample_shape: Any = ()) -> Any:
        return self._draw(sample_shape, *self._table())

    def log_prob(self, value: Any) -> Any:
        table, rows = self._table()
        return table[rows, indices(value)].log()


class _Words(_Choices):
    def _log_table(self) -> Any:
        """Return the (topic, word) log probabilities, with the paths summed out."""
        forest = self.original.words.forest
        edges = torch.cat([floats(part) for part in self.original.words.parts], -1).log()
        if forest.is_flat:
            return edges
        paths = _segment_sum(edges[..., indices(forest.step_edges)], indices(forest.step_paths))
        paths = paths + floats(np.log(forest.path_factors))
        return _segment_logsumexp(paths, indices(forest.path_words))

    def sample(self, sample_shape: Any = ()) -> Any:
        tokens, sizes = self.original.tokens, np.diff(self.original.words.forest.word_offsets)
        topics, words = _topics_of(tokens), torch.zeros(self.shape(sample_shape), dtype=torch.long)
        for language, table in enumerate(self._log_table().exp().split(sizes.tolist(), -1)):
            if (own := indices(tokens.languages) == language).any():
                words[..., own] = self._draw(sample_shape, table, topics[own])
        return words

    def log_prob(self, value: Any) -> Any:
        tokens, offsets = self.original.tokens, indices(self.original.words.forest.word_offsets)
        words = offsets[indices(tokens.languages)] + indices(value)
        return self._log_table()[_topics_of(tokens), words]


class _Responses(_Twin):
    support = constraints.real

    def _normal(self) -> Any:
        original, tokens = self.original, self.original.tokens
        homes = _homes_of(tokens)
        effects = floats(original.eta)[_topics_of(tokens)]
        totals = effects.new_zeros(original.num_documents).index_add(0, homes, effects)
        means = totals / homes.bincount(minlength=original.num_documents).clamp(min=1)
        return dist.Normal(means[indices(original.rated)], floats(original.sigma2).sqrt())

    def sample(self, sample_shape: Any = ()) -> Any:
        return self._normal().sample(sample_shape)

    def log_prob(self, value: Any) -> Any:
        return self._normal().log_prob(floats(value))


class _Labels(_Choices):
    def _categorical(self) -> Any:
        original, tokens = self.original, self.original.tokens
        counts = torch.zeros(original.num_documents, tokens.num_topics, dtype=torch.float64)
        counts = counts.index_put((_homes_of(tokens), _topics_of(tokens)), floats(1), True)
        counts = counts[indices(original.labelled)]
        shares = counts / counts.sum(-1, keepdim=True).clamp(min=1)
        return dist.Categorical(logits=shares @ floats(original.eta))

    def sample(self, sample_shape: Any = ()) -> Any:
        return self._categorical().sample(sample_shape)

    def log_prob(self, value: Any) -> Any:
        return self._categorical().log_prob(indices(value))


def _homes_of(tokens: typed.TokenTopics) -> Any:
    documents = indices(tokens.documents)
    if tokens.destinations is None:
        return documents
    return indices(tokens.destinations)[documents, indices(tokens.languages)]


def _topics_of(tokens: typed.TokenTopics) -> Any:
    if len(tokens.parts) == 1:
        return indices(tokens.parts[0][1])
    topics = torch.zeros(len(tokens.documents), dtype=torch.long)
    for positions, values in tokens.parts:
        topics[indices(positions)] = indices(values)
    return topics


_TWINS: dict[type, type[_Twin]] = {
    typed.Dirichlets: _Dirichlets,
    typed.SeededDirichlets: _SeededDirichlets,
    typed.SoftLinkedDirichlets: _SoftLinkedDirichlets,
    FeatureDirichlets: _FeatureDirichlets,
    typed.DirichletForest: _DirichletForest,
    typed.LanguageShares: _LanguageShares,
    typed.Topics: _Topics,
    typed.Languages: _Languages,
    typed.Words: _Words,
    typed.Responses: _Responses,
    typed.Labels: _Labels,
}
