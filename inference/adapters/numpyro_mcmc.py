"""The sweep as a kernel for NumPyro's ``MCMC``, and the callback that carries chains to it.

JAX narrows 64-bit numbers unless a flag is set, and that flag does not reach its callbacks. So each
of them travels as a pair of 32-bit words.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.mcmc import MCMCKernel
from numpyro.util import is_prng_key

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.adapters.steps import Stepper, corpus_among, step_options
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.fits import planned_state
from crosstopic.inference.results.fit import Fit
from crosstopic.inference.results.sweep import SweepEstimate
from crosstopic.inference.structure import Model


class PackedChain(NamedTuple):
    """A `Chain` as arrays that JAX leaves as they are."""

    topics: Any  # (token,) uint16
    paths: Any  # (token,) uint32; empty in a flat forest
    values: Mapping[str, Any]  # each (..., 2) uint32: the bits of a float64


class CollapsedGibbsState(NamedTuple):
    """One chain after ``i`` steps. ``chain`` and ``rng_key`` decide the next; ``z`` is the draw."""

    i: Any
    z: dict[str, Any]
    chain: PackedChain
    rng_key: Any


class _Outcome(NamedTuple):
    """What the host hands back. JAX reads the numbers in whichever precision it runs in."""

    chain: PackedChain
    log_joint: Any  # two words
    singles: Mapping[str, Any]


class CollapsedGibbs(MCMCKernel):  # type: ignore[misc]
    """The exact collapsed Gibbs sweeps of `fit`, as a kernel for ``numpyro.infer.MCMC``.

    A draw holds ``log_joint`` and the sampled parameters. ``init_params`` may give any of those
    parameters, and the (token,) ``assignments``.

    Parameters
    ----------
    model
        A model of the zoo, or any function of a corpus that is made of the same blocks.
    sweeps_per_step
        How many sweeps lie between two draws.
    init
        ``"auto"``, ``"linked"`` or ``"random"``, as in `fit`.
    keep
        ``"assignments"`` and ``"paths"`` put those of every token into every draw.

    Examples
    --------
    >>> from numpyro.infer import MCMC
    >>> from crosstopic.corpus import Corpus, sample_documents
    >>> from crosstopic.models import PLTM
    >>> corpus, kernel = Corpus(sample_documents(["en", "de"])), CollapsedGibbs(PLTM(8))
    >>> mcmc = MCMC(kernel, num_warmup=5, num_samples=10, progress_bar=False)
    >>> mcmc.run(jax.random.key(0), corpus)
    >>> kernel.to_fit(mcmc, corpus).num_sweeps
    150
    """

    sample_field = "z"
    # ArviZ would run a model forwards, and score it on θ and φ, which no draw holds.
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
        self._last_stepper: Stepper | None = None

    def init(
        self,
        rng_key: Any,
        num_warmup: int,
        init_params: Mapping[str, Any] | None,
        model_args: Sequence[Any],
        model_kwargs: Mapping[str, Any] | None,
    ) -> CollapsedGibbsState:
        """Start one chain for each key."""
        stepper = self._stepper(corpus_among(model_args, model_kwargs))
        start = partial(_start, stepper)
        return (start if is_prng_key(rng_key) else jax.vmap(start))(
            rng_key, dict(init_params or {})
        )

    def sample(
        self,
        state: CollapsedGibbsState,
        model_args: Sequence[Any],
        model_kwargs: Mapping[str, Any] | None,
    ) -> CollapsedGibbsState:
        """Return the state after ``sweeps_per_step`` more sweeps."""
        step = partial(_step, self._stepper(corpus_among(model_args, model_kwargs)))
        return (step if is_prng_key(state.rng_key) else jax.vmap(step))(state)

    _sample_fn = sample  # without this name, MCMC starts new chains even when it has a state

    def get_diagnostics_str(self, state: CollapsedGibbsState) -> str:
        """Return the text beside the progress bar."""
        return f"log joint {float(state.z['log_joint']):,.0f}"

    def to_fit(self, mcmc: Any, corpus: Corpus) -> Fit:
        """Return the last state of a run on ``corpus`` as a `Fit`, whose trace holds the draws."""
        state = mcmc.last_state
        if not isinstance(state, CollapsedGibbsState):
            raise CrosstopicError("to_fit needs an MCMC that has run with this kernel")
        single = is_prng_key(state.rng_key)
        seeds = (seed_words if single else jax.vmap(seed_words))(state.rng_key)
        parts = split_chains(jax.device_get((state.chain, seeds)), state.i.shape)
        # A warm-up that collects nothing leaves zeros where the draws would be.
        samples = mcmc.get_samples(group_by_chain=True)
        if "log_joint" in samples and np.any(samples["log_joint"][:, -1] != state.z["log_joint"]):
            samples = {}
        chains = [unpack(*each) for each in parts]
        return self._stepper(corpus).as_fit(chains, int(state.i.max()), samples, mcmc.thinning)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_last_stepper": None}

    def _stepper(self, corpus: Corpus) -> Stepper:
        stepper = self._last_stepper
        if stepper is None or stepper.state.corpus is not corpus:
            planned = planned_state(self._program, corpus, self._options)
            self._last_stepper = stepper = Stepper(planned, jax.local_device_count())
        return stepper


def _start(stepper: Stepper, rng_key: Any, given: dict[str, Any]) -> CollapsedGibbsState:
    def start(inputs: Sequence[Any]) -> list[_Outcome]:
        chains = [stepper.start(int(from_words(seed, np.uint64)), own) for seed, own in inputs]
        return [
            _outcome(chain, SweepEstimate(stepper.structure, chain).log_joint) for chain in chains
        ]

    stepper.check_given(given)
    rng_key, own_key = jax.random.split(rng_key)
    outcome = on_host(start, _shapes(stepper), seed_words(own_key), given)
    return _state(stepper, jnp.zeros((), jnp.int32), outcome, rng_key)


def _step(stepper: Stepper, state: CollapsedGibbsState) -> CollapsedGibbsState:
    def step(inputs: Sequence[Any]) -> list[_Outcome]:
        return list(map(_outcome, *stepper.step([unpack(chain, seed) for seed, chain in inputs])))

    shapes = _shapes(stepper)
    if jax.tree.map(jnp.shape, state.chain) != jax.tree.map(lambda each: each.shape, shapes.chain):
        raise CrosstopicError("the state comes from another model or corpus")
    rng_key, own_key = jax.random.split(state.rng_key)
    outcome = on_host(step, shapes, seed_words(own_key), state.chain)
    return _state(stepper, state.i + 1, outcome, rng_key)


def _outcome(chain: Chain, log_joint: float) -> _Outcome:
    return _Outcome(pack(chain), to_words(log_joint), {"log_joint": log_joint, **chain.values})


def _shapes(stepper: Stepper) -> _Outcome:
    like: Any = jax.ShapeDtypeStruct
    size = stepper.state.corpus.num_tokens
    shapes = {name: prior.shape for name, prior in stepper.structure.priors.sampled.items()}
    chain = PackedChain(
        like((size,), np.uint16),
        like((0 if stepper.structure.forest.is_flat else size,), np.uint32),
        {name: like((*shape, 2), np.uint32) for name, shape in shapes.items()},
    )
    singles = {name: like(shape, np.float32) for name, shape in {"log_joint": (), **shapes}.items()}
    return _Outcome(chain, like((2,), np.uint32), singles)


def _state(stepper: Stepper, i: Any, outcome: _Outcome, rng_key: Any) -> CollapsedGibbsState:
    draw = dict(outcome.singles)
    if jnp.result_type(float) == np.float64:
        for name, words in {"log_joint": outcome.log_joint, **outcome.chain.values}.items():
            draw[name] = jax.lax.bitcast_convert_type(words, np.float64)
    keepable = {"assignments": outcome.chain.topics, "paths": outcome.chain.paths}
    draw |= {name: keepable[name].astype(jnp.int32) for name in stepper.state.options.keep}
    return CollapsedGibbsState(i, draw, outcome.chain, rng_key)


def pack(chain: Chain) -> PackedChain:
    """Return a chain without its generator, which each step seeds anew from a JAX key."""
    values = {name: to_words(value) for name, value in chain.values.items()}
    return PackedChain(chain.topics, chain.paths, values)


def unpack(packed: PackedChain, seed: Any) -> Chain:
    """Return the chain whose generator starts at the two words of ``seed``."""
    values = {name: from_words(words, np.float64) for name, words in packed.values.items()}
    generator = int(from_words(seed, np.uint64))
    return Chain(np.array(packed.topics), np.array(packed.paths), generator, values)


def to_words(value: Any) -> Any:
    """Return the (..., 2) words of float64 values, on the host."""
    return np.array(value, np.float64)[..., None].view(np.uint32)


def from_words(words: Any, dtype: Any) -> Any:
    """Return the 64-bit numbers of (..., 2) words, on the host."""
    return np.array(words, np.uint32, order="C").view(dtype)[..., 0]


def seed_words(rng_key: Any) -> Any:
    """Draw the two words that seed a chain's generator."""
    return jax.random.bits(rng_key, (2,), jnp.uint32)


def on_host(
    function: Callable[[Sequence[Any]], Sequence[Any]], shapes: Any, *arguments: Any
) -> Any:
    """Call a function from JAX code, once for all the chains that ``vmap`` has put side by side.

    ``function`` maps a list with each chain's ``arguments`` to a list of their results, and each
    looks like ``shapes``. The first argument is the chain's `seed_words`.
    """

    def call(*batched: Any) -> Any:
        batched = jax.tree.map(np.asarray, batched)
        batch = batched[0].shape[:-1]
        results = function(split_chains(batched, batch))
        return jax.tree.map(
            lambda like, *each: np.array(each, like.dtype).reshape(batch + like.shape),
            shapes,
            *results,
        )

    return jax.pure_callback(call, shapes, *arguments, vmap_method="broadcast_all")


def split_chains(tree: Any, batch: tuple[int, ...]) -> list[Any]:
    """Split arrays whose leading axes are ``batch`` into one tree for each chain."""
    leaves, structure = jax.tree.flatten(tree)
    return [
        jax.tree.unflatten(structure, [leaf[at] for leaf in leaves]) for at in np.ndindex(batch)
    ]
