"""Merge topics: relabel all that the chains hold, so that the result is read as any other fit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.chain import Chain, Sums, compact
from crosstopic.inference.arrays.history import History
from crosstopic.inference.arrays.priors import Floats, Values
from crosstopic.inference.factors.merged import MergedPrior, membership
from crosstopic.inference.options import KEEPABLE
from crosstopic.inference.results.pool import PooledEstimate
from crosstopic.inference.results.top_words import all_names, renamed, topic_number
from crosstopic.inference.state import FitState
from crosstopic.inference.structure import Structure
from crosstopic.models.internal import Indices, Seeds

_EXAMPLE = "{'economy': [1, 4]}"


def merged_state(
    state: FitState, pool: PooledEstimate, names: Mapping[int, str], given: Any
) -> FitState:
    """Return a state whose chains all have the merged topics, under the same numbers."""
    groups, firsts = _groups(given, all_names(names, pool.num_topics)), np.arange(pool.num_topics)
    for members in groups.values():
        firsts[members] = members[0]
    numbers = np.unique(firsts, return_inverse=True)[1]
    size = int(numbers.max()) + 1
    kept = {int(numbers[topic]): name for topic, name in names.items()}
    names = renamed(kept, {int(numbers[own[0]]): name for name, own in groups.items()}, size)

    tokens = pool.document_counts.sum(axis=0) + 1e-9
    merge = _Merge(state.structure, numbers, tokens / np.bincount(numbers, tokens)[numbers])
    structure = merge.structure()
    structure.check(state.corpus._without_links(np.isin(range(len(state.corpus)), state.untied)))
    # Matched anew, a chain that lacks a part would bring some other topic into the mean.
    similarity = np.ones((size, len(state.chains)))
    np.minimum.at(similarity, numbers, pool.similarity.T)
    earlier = state.earlier_counts
    steps = (f"{' + '.join(map(str, own))} into topic {numbers[own[0]]}" for own in groups.values())
    return replace(
        state,
        structure=structure,
        chains=tuple(map(merge.chain, state.chains, pool.matching)),
        history=merge.history(state.history, pool.matching),
        topic_names=names,
        named_chain=None,
        reference_chain=pool.reference,
        similarity=similarity.T,
        earlier_counts=None if earlier is None else (earlier @ membership(numbers)).tocoo(),
        merges=(*state.merges, f"{', '.join(steps)}, leaving {size} of {pool.num_topics}"),
    )


def _groups(given: Any, names: list[str]) -> dict[str, list[int]]:
    """Return each new name's topics in order, or refuse them."""
    if not isinstance(given, Mapping) or not given:
        raise CrosstopicError(f"merge takes names and their topics, as {_EXAMPLE}, not {given!r}")
    groups, taken = {}, set()
    for name, topics in given.items():
        if not isinstance(name, str) or isinstance(topics, str) or not isinstance(topics, Iterable):
            raise CrosstopicError(
                f"merge takes names and their topics, as {_EXAMPLE}, not {name!r}: {topics!r}"
            )
        groups[name] = sorted(topic_number(each, names) for each in topics)
        for topic in groups[name]:
            if topic in taken:
                raise CrosstopicError(f"topic {topic} is listed twice, but can be merged only once")
            taken.add(topic)
        if len(groups[name]) < 2:
            raise CrosstopicError(f"{name!r} needs two or more topics; to name one, use rename")
    return groups


@dataclass(frozen=True)
class _Merge:
    """Each topic's new number, and its share of the new topic's tokens.

    ``order`` is always a row of the matching: one chain's own number for each topic.
    """

    old: Structure
    numbers: Indices
    shares: Floats

    def structure(self) -> Structure:
        words, prior, *others = self.old.words, self.old.document_prior, *self.old.factors[2:]
        words = replace(words, seed_words=words.seed_words and self._seeds(words.seed_words))
        factors = words, MergedPrior.over(prior, self.numbers), *others
        priors, same = self.old.priors, np.arange(len(self.numbers))
        fixed = {name: self._value(name, value, same) for name, value in priors.fixed.items()}
        sampled = {}
        for name, hyperprior in priors.sampled.items():
            own = {key: self._value(name, at, same) for key, at in hyperprior.parameters.items()}
            sampled[name] = replace(hyperprior, parameters=own)
        priors = replace(priors, fixed=fixed, sampled=sampled)
        return replace(
            self.old, num_topics=int(self.numbers.max()) + 1, factors=factors, priors=priors
        )

    def chain(self, chain: Chain, order: Indices) -> Chain:
        numbers = self.numbers[np.argsort(order)]
        joined = membership(numbers)

        def values(own: Values) -> Values:
            return {name: self._value(name, value, order) for name, value in own.items()}

        def tables(own: Mapping[str, Any]) -> dict[str, Any]:
            sums = {name: table.astype(np.int64) @ joined for name, table in own.items()}
            return {name: compact(table.sorted_indices()) for name, table in sums.items()}

        def topics(own: Indices) -> Indices:
            return numbers.astype(np.min_scalar_type(numbers.max()))[own]

        blocks = (
            replace(each, tables=tables(each.tables), values=values(each.values))
            for each in chain.sums.blocks
        )
        draws = (
            replace(each, topics=topics(each.topics), values=values(each.values))
            for each in chain.sums.draws
        )
        last, sums = topics(chain.topics).astype(np.uint16), Sums(tuple(blocks), tuple(draws))
        return replace(chain, topics=last, values=values(chain.values), sums=sums)

    def history(self, history: History, matching: Indices) -> History:
        def recorded(name: str, values: NDArray[Any], order: Indices) -> NDArray[Any]:
            if name == "assignments":  # in which -1 is a sweep without a record
                return np.append(self.numbers[np.argsort(order)], -1).astype(np.int32).take(values)
            if name in self.old.priors.sampled:
                return np.array([self._value(name, each, order) for each in values], values.dtype)
            return values

        variables = {
            name: np.array([recorded(name, *each) for each in zip(values, matching, strict=True)])
            for name, values in history.variables.items()
            # A monitor's array may be by topic, and only the monitor knows how to merge it.
            if values.ndim == 2 or name in (*KEEPABLE, *self.old.priors.sampled)
        }
        return replace(history, variables=variables)

    def _value(self, name: str, value: Floats, order: Indices) -> Floats:
        """Return a parameter in the posterior's order, and averaged over each topic's parts."""
        role = self.old.role_of(name)
        is_by_topic = role.axes[:1] == ("topic",) and np.ndim(value) == len(role.shape)
        if not is_by_topic or np.shape(value)[:1] != order.shape:
            return value
        if self.old.document_prior in self.old.factors_of(name):
            return value[order]  # `MergedPrior` sums what these give
        weights = membership(self.numbers).multiply(self.shares[:, None]).tocsr()
        return np.asarray(weights.T @ value[order])

    def _seeds(self, seeds: Seeds) -> Seeds:
        firsts = np.unique(self.numbers[: len(seeds.names)], return_index=True)[1]
        names = tuple(seeds.names[topic] for topic in firsts)
        return replace(seeds, names=names, topics=self.numbers[seeds.topics])
