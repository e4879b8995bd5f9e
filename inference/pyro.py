"""Run the programs in Pyro, and the sweep in Pyro's ``MCMC``. This needs the extra ``pyro``."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpyro import handlers
from numpyro.primitives import Messenger

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.adapters.steps import Stepper, corpus_among, step_options
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.fits import planned_state
from crosstopic.inference.options import KEEPABLE
from crosstopic.inference.results.fit import Fit
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.inference.structure import Model
from crosstopic.models.internal import Backend, using

try:
    import pyro
    import torch
    from pyro.infer.mcmc.mcmc_kernel import MCMCKernel

    from crosstopic.inference.adapters.pyro_distributions import floats, indices, twin_of
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"crosstopic.inference.pyro needs {error.name}; install it with "
        "pip install 'crosstopic[pyro]'",
        name=error.name,
    ) from error

__all__ = ["CollapsedGibbs", "PyroProgram"]


@dataclass(frozen=True)
class PyroProgram:
    """A model as a Pyro program of a corpus, with the same sites, in double precision.

    Pyro's handlers and algorithms can trace, condition, sample and score it. A program of your own
    may hand the blocks tensors from ``pyro.sample`` and ``pyro.param``.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import PLTM
    >>> corpus = Corpus(sample_documents(["en", "de"]))
    >>> pyro.poutine.trace(PyroProgram(PLTM(8))).get_trace(corpus).nodes["theta"]["value"].shape
    torch.Size([160, 8])
    """

    model: Model

    def __call__(self, corpus: Corpus) -> Any:
        """Run the program."""
        backend = _PyroBackend()
        with handlers.block(), _OwnSites(backend), using(backend):
            return self.model(corpus)


class _PyroBackend(Backend):
    """Pyro's primitives, for one run of a program."""

    def __init__(self) -> None:
        self._plates: dict[str, Any] = {}  # Pyro lets a name be created only once

    def sample(self, name: str, distribution: Any, obs: Any = None) -> Any:
        twin = twin_of(name, distribution)
        if obs is not None:
            obs = indices(obs) if twin.support.is_discrete else floats(obs)
        return pyro.sample(name, twin, obs=obs)

    def plate(self, name: str, size: int, dim: int = -1) -> AbstractContextManager[Any]:
        if name not in self._plates:
            self._plates[name] = pyro.plate(name, size, dim=dim)
        plate: AbstractContextManager[Any] = self._plates[name]
        return plate


class _OwnSites(Messenger):  # type: ignore[misc]
    """Hand Pyro the sites that a program declares with NumPyro itself, so that none is lost."""

    def __init__(self, backend: _PyroBackend) -> None:
        super().__init__()
        self.backend = backend

    def process_message(self, message: dict[str, Any]) -> None:
        kind, name = message["type"], message.get("name", "")
        if kind == "plate" and message["args"][1] in (None, message["args"][0]):
            return
        if kind != "sample" or message["scale"] is not None or message["kwargs"]["sample_shape"]:
            raise CrosstopicError(f"site '{name}' cannot move to Pyro; declare it with Pyro itself")
        with ExitStack() as plates:
            for frame in message["cond_indep_stack"]:
                plates.enter_context(self.backend.plate(frame.name, frame.size, frame.dim))
            message["value"] = self.backend.sample(name, message["fn"], message["value"])


class CollapsedGibbs(MCMCKernel):  # type: ignore[misc]
    """The exact collapsed Gibbs sweeps of `fit`, as a kernel for ``pyro.infer.MCMC``.

    The parameters and the draws are those of `crosstopic.inference.CollapsedGibbs`, but every draw
    is a float64 tensor, as Pyro's diagnostics require. ``pyro.set_rng_seed`` decides the draws.
    Chains in parallel need ``mp_context="spawn"``.

    Examples
    --------
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import PLTM
    >>> mcmc = pyro.infer.MCMC(CollapsedGibbs(PLTM(8)), 10, warmup_steps=5, disable_progbar=True)
    >>> mcmc.run(Corpus(sample_documents(["en", "de"])))
    >>> mcmc.get_samples()["log_joint"].shape
    torch.Size([10])
    """

    # ArviZ would score a model on θ and φ, which no draw holds.
    model = None

    def __init__(
        self,
        model: Model,
        *,
        sweeps_per_step: int = 10,
        init: str = "auto",
        keep: Iterable[str] = (),
    ) -> None:
        self._program, self._options = model, step_options(sweeps_per_step, init, keep)
        self.transforms: dict[str, Any] = {}
        self._given: Mapping[str, Any] = {}
        self._chosen: list[str] | None = None
        self._process = os.getpid()
        self.cleanup()

    def setup(self, warmup_steps: int, *args: Any, **kwargs: Any) -> None:
        """Read the program, and start a chain."""
        if os.getpid() != self._process:
            raise CrosstopicError("JAX can hang in a forked process; give MCMC mp_context='spawn'")
        stepper = Stepper(planned_state(self._program, corpus_among(args, kwargs), self._options))
        stepper.check_given(self._given)
        chain = stepper.start(_seed(), {name: each.numpy() for name, each in self._given.items()})
        self._stepper: Stepper | None = stepper
        self._last = _params(chain, SweepEstimate(stepper.structure, chain).log_joint)
        self._initial, self._num_steps = self._last, 0
        if unknown := set(self.save_params) - set(self._last):
            raise CrosstopicError(f"save_params takes {', '.join(self._last)}, not {min(unknown)}")

    def sample(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return the state after ``sweeps_per_step`` more sweeps."""
        if self._stepper is None:
            raise CrosstopicError("the kernel has no corpus yet; run it through pyro.infer.MCMC")
        chains, log_joints = self._stepper.step([_chain(self._stepper, params, _seed())])
        self._last, self._num_steps = _params(chains[0], log_joints[0]), self._num_steps + 1
        return self._last

    def cleanup(self) -> None:
        """Let go of the corpus and the chain."""
        self._stepper, self._initial, self._last, self._num_steps = None, {}, {}, 0

    @property
    def initial_params(self) -> Mapping[str, Any]:
        """The state that the chain started in. Set any sampled parameters and ``assignments``."""
        return self._initial

    @initial_params.setter
    def initial_params(self, params: Mapping[str, Any]) -> None:
        self._given = params

    @property
    def save_params(self) -> list[str]:
        """What a draw holds, in the order in which Pyro takes it apart again."""
        usual = (name for name in self._last if name not in KEEPABLE or name in self._options.keep)
        return sorted(usual if self._chosen is None else self._chosen)

    @save_params.setter
    def save_params(self, names: Iterable[str]) -> None:
        self._chosen = list(names)

    def logging(self) -> dict[str, str]:
        """Return the text beside the progress bar."""
        return {"log joint": f"{float(self._last['log_joint']):,.0f}"}

    def diagnostics(self) -> dict[str, Any]:
        """Return the last state, which so leaves a worker process. ArviZ asks for divergences."""
        state = {name: value.numpy() for name, value in self._last.items()}
        return {"divergences": [], "last_state": (state, _seed(), self._num_steps)}

    def to_fit(self, mcmc: Any, corpus: Corpus) -> Fit:
        """Return the last state of a run on ``corpus`` as a `Fit`, whose trace holds the draws."""
        # The public method also computes R-hat, and fails on a short run.
        states: list[Any] = [(each or {}).get("last_state") for each in mcmc._diagnostics]
        if None in states:
            raise CrosstopicError("to_fit needs an MCMC that has run with this kernel")
        stepper = Stepper(planned_state(self._program, corpus, self._options))
        chains = [_chain(stepper, params, seed) for params, seed, _ in states]
        samples = {name: each.numpy() for name, each in mcmc.get_samples(None, True).items()}
        return stepper.as_fit(chains, states[0][2], samples)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _process=os.getpid())


def _seed() -> int:
    return int(torch.randint(2**63 - 1, (), device="cpu"))


def _params(chain: Chain, log_joint: float) -> dict[str, Any]:
    arrays = {"log_joint": log_joint, **chain.values, "assignments": chain.topics}
    arrays |= {"paths": chain.paths} if len(chain.paths) else {}
    return {name: torch.from_numpy(np.array(each, np.float64)) for name, each in arrays.items()}


def _chain(stepper: Stepper, params: Mapping[str, Any], seed: int) -> Chain:
    topics = np.asarray(params["assignments"]).astype(np.uint16)
    paths = np.asarray(params.get("paths", ())).astype(np.uint32)
    values = {
        name: np.asarray(params[name]).astype(float) for name in stepper.structure.priors.sampled
    }
    return Chain(topics, paths, seed, values)
