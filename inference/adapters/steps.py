"""Sweeps as a pure function from chains to chains, for frameworks that run the loop themselves."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from crosstopic.corpus import CrosstopicError
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.history import History
from crosstopic.inference.mcmc.starts import random_chain, start_chain
from crosstopic.inference.mcmc.workers import SAMPLERS, Segment, Threads, check_memory
from crosstopic.inference.options import KEEPABLE, Options, whole_number
from crosstopic.inference.results.fit import Fit
from crosstopic.inference.state import BY_MCMC, FitState


def step_options(sweeps_per_step: int, init: str, keep: Iterable[str]) -> Options:
    """Check what a kernel is told before it sees a corpus."""
    if not isinstance(init, str):
        raise CrosstopicError(
            "init must be 'auto', 'linked' or 'random'; to go on from a fit, give its "
            "assignments as the initial parameter 'assignments'"
        )
    every = whole_number("sweeps_per_step", sweeps_per_step, 1)
    return Options(num_sweeps=0, init=init, record_every=every, keep=keep, moves=())


def corpus_among(args: Sequence[Any], kwargs: Mapping[str, Any] | None) -> Any:
    """Return the one argument of ``MCMC.run`` that is meant for the program."""
    given = [*args, *(kwargs or {}).values()]
    if len(given) != 1:
        raise CrosstopicError(f"give run the corpus and no other data, not {len(given)} arguments")
    return given[0]


class Stepper:
    """Advances chains by ``sweeps_per_step`` sweeps. The same chains always give the same result.

    The counts of the last ``capacity`` batches stay loaded, which only saves recounting them.
    """

    def __init__(self, state: FitState, capacity: int = 1) -> None:
        self.state, self.init, self.capacity = replace(state, start=BY_MCMC), state.start, capacity
        self.sampler = SAMPLERS[state.options.sampler](state.structure)
        check_memory(self.sampler, 1, 0, 0)
        self.structure, self.sweeps_per_step = state.structure, state.options.record_every
        self._loaded: list[tuple[Sequence[Chain], Threads]] = []
        self._lock = threading.Lock()

    def check_given(self, given: Mapping[str, Any]) -> None:
        """Refuse initial parameters of an unknown name or of the wrong shape."""
        shapes = {name: prior.shape for name, prior in self.structure.priors.sampled.items()}
        shapes["assignments"] = (self.state.corpus.num_tokens,)
        for name, value in given.items():
            if name not in shapes:
                raise CrosstopicError(
                    f"'{name}' cannot be given an initial value; these can: {', '.join(shapes)}"
                )
            if tuple(value.shape) != shapes[name]:
                raise CrosstopicError(
                    f"the initial '{name}' has the shape {tuple(value.shape)} for one chain, but "
                    f"must have {shapes[name]}"
                )

    def start(self, seed: int, given: Mapping[str, Any]) -> Chain:
        """Start a chain, from any ``assignments`` and sampled parameters that are given."""
        values = {name: np.array(each, float) for name, each in given.items()}
        if (topics := values.pop("assignments", None)) is None:
            chain = start_chain(self.sampler, seed, 0, self.init)
        elif np.isin(topics, np.arange(self.structure.num_topics)).all():
            chain = replace(random_chain(self.structure, seed, 0), topics=topics.astype(np.uint16))
        else:
            raise CrosstopicError(
                f"the initial assignments must be topics from 0 to {self.structure.num_topics - 1}"
            )
        chain = replace(chain, values={**chain.values, **values})
        self.structure.priors.check_values(chain.values)
        return chain

    def step(self, chains: Sequence[Chain]) -> tuple[list[Chain], list[float]]:
        """Sweep, draw the sampled parameters, and return the chains with their log joints."""
        runner, sweeps = self._load(chains), self.sweeps_per_step
        observations = runner.advance(Segment(0, sweeps, sweeps, keep=(), snapshots=False))
        return self._put_by(runner), [own[0].record["log_joint"] for own in observations]

    def sweep(self, chains: Sequence[Chain]) -> list[Chain]:
        """Sweep the tokens alone, given each chain's values."""
        runner = self._load(chains)
        for batch in runner.batches:
            batch.resample(self.sweeps_per_step)
        return self._put_by(runner)

    def as_fit(
        self, chains: Sequence[Chain], num_steps: int, samples: Mapping[str, Any], thinning: int = 1
    ) -> Fit:
        """Return the fit of chains whose last draws are the (chain, draw, ...) ``samples``."""
        for chain in chains:
            self._check(chain)
        names = ("log_joint", *self.structure.priors.sampled, *KEEPABLE)
        variables = {
            name: np.array(samples[name], np.int32 if name in KEEPABLE else np.float64)
            for name in names
            if name in samples
        }
        num_sweeps, every = num_steps * self.sweeps_per_step, thinning * self.sweeps_per_step
        history = History.empty(len(chains))
        if "log_joint" in variables:
            ago = np.arange(variables["log_joint"].shape[1], dtype=np.int64)[::-1]
            history = History(num_sweeps - every * ago, variables)
        keep = tuple(name for name in KEEPABLE if name in history.variables)
        state = self.state.with_chains(chains).with_options(record_every=every, keep=keep)
        return Fit(
            replace(state, history=history, num_sweeps=num_sweeps, planned_sweeps=num_sweeps)
        )

    def _check(self, chain: Chain) -> None:
        self.structure.check_chain(chain.topics, chain.paths)
        self.structure.priors.check_values(chain.values)

    def _load(self, chains: Sequence[Chain]) -> Threads:
        with self._lock:
            hits = (at for at, (own, _) in enumerate(self._loaded) if _same_tokens(own, chains))
            hit = next(hits, None)
            runner = None if hit is None else self._loaded.pop(hit)[1]
        if runner is None:
            for chain in chains:
                self._check(chain)
            runner = Threads(self.sampler, None, threading.Event())
            runner.load(chains)
            return runner
        places = [(each, position) for each in runner.batches for position in range(len(each))]
        for (batch, position), chain in zip(places, chains, strict=True):
            batch.reseed(position, chain.generator)
            loaded = batch.values[position]
            if not all(np.array_equal(loaded[name], chain.values[name]) for name in loaded):
                self.structure.priors.check_values(chain.values)
                batch.set_values(position, chain.values)
        return runner

    def _put_by(self, runner: Threads) -> list[Chain]:
        chains = runner.chains()
        with self._lock:
            self._loaded = [*self._loaded, (chains, runner)][-self.capacity :]
        return chains


def _same_tokens(first: Sequence[Chain], second: Sequence[Chain]) -> bool:
    return len(first) == len(second) and all(
        np.array_equal(one.topics, other.topics) and np.array_equal(one.paths, other.paths)
        for one, other in zip(first, second, strict=True)
    )
