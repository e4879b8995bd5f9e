"""The sweep as the ``gibbs_fn`` of NumPyro's ``HMCGibbs``, beside priors that NUTS samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import handlers
from numpyro.infer import init_to_sample

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.adapters.numpyro_mcmc import from_words, on_host, seed_words
from crosstopic.inference.adapters.steps import Stepper, step_options
from crosstopic.inference.arrays.chain import Chain
from crosstopic.inference.arrays.jax_counts import JaxCounts
from crosstopic.inference.arrays.priors import Values
from crosstopic.inference.fits import planned_state
from crosstopic.inference.options import whole_number
from crosstopic.inference.results.fit import Fit
from crosstopic.inference.structure import Model, Structure
from crosstopic.models.internal import LARGEST_PRIOR, SMALLEST_PRIOR, Hyperprior


class GibbsSweep:
    """The pieces that ``HMCGibbs`` needs to sample a model's parameters under priors of your own.

    The sweep draws the assignments given the parameters, and NUTS draws the parameters given the
    assignments. θ and φ stay integrated out in both.

    Parameters
    ----------
    model, corpus
        As in `fit`. Soft links are refused, since their two stages have no joint posterior.
    priors
        A NumPyro function without arguments, with any continuous sites, arithmetic and data. It
        returns values that replace the model's own, by the names of `Fit.parameters`: one value
        each, or (topic,) values for α and η. NUTS also takes over what else the model samples.
    sweeps_per_step
        How many sweeps lie between two steps of NUTS.

    Attributes
    ----------
    gibbs_sites : list of str
        ``assignments``, and ``paths`` if the model has a lexicon.

    Examples
    --------
    >>> from numpyro.infer import NUTS, HMCGibbs
    >>> from crosstopic.corpus import sample_documents
    >>> from crosstopic.models import PLTM
    >>> def priors():
    ...     return {"alpha": numpyro.sample("alpha", dist.HalfCauchy(1.0))}
    >>> sweep = GibbsSweep(PLTM(8), Corpus(sample_documents(["en", "de"])), priors)
    >>> kernel = HMCGibbs(NUTS(sweep.model), sweep.gibbs_fn, sweep.gibbs_sites)
    """

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        priors: Callable[[], Mapping[str, Any]],
        *,
        sweeps_per_step: int = 10,
    ) -> None:
        planned = planned_state(model, corpus, step_options(sweeps_per_step, "random", ()))
        self._priors, self._structure = priors, planned.structure
        if self._structure.soft_links is not None:
            raise CrosstopicError("soft links are fitted in two stages, so NUTS cannot take part")
        with handlers.block():
            shapes = jax.eval_shape(self._prototypes)
        # The layout needs only the names and shapes of what varies; these priors are never used.
        ones = {name: np.ones(like.shape) for name, like in shapes.items()}
        varying = {
            name: Hyperprior("Normal", {"loc": one, "scale": one}) for name, one in ones.items()
        }
        fixed = {
            name: value for name, value in self._structure.priors.fixed.items() if name not in ones
        }
        structure = self._with_priors(fixed, varying)
        self._stepper = Stepper(replace(planned, structure=structure), jax.local_device_count())
        self._log_joint = jax.jit(partial(_varying_log_joint, structure))
        self.gibbs_sites = ["assignments"] if structure.forest.is_flat else ["assignments", "paths"]

    def model(self) -> None:
        """Run the NumPyro model for NUTS: the priors, the assignments, and the collapsed joint."""
        values, layout = self._values(), self._structure.layout
        words, starts = layout.tokens.words, layout.forest.word_paths
        topics = _uniform_site("assignments", np.zeros_like(words), layout.num_topics)
        paths = None
        if "paths" in self.gibbs_sites:
            paths = _uniform_site("paths", starts[words], starts[words + 1])
        numpyro.factor("collapsed", self._log_joint(topics, paths, values))

    def gibbs_fn(
        self, rng_key: Any, gibbs_sites: Mapping[str, Any], hmc_sites: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Sweep the assignments, given the sites that NUTS samples."""

        def sweep(inputs: Sequence[Any]) -> list[dict[str, Any]]:
            chains = self._stepper.sweep([self._chain(*each) for each in inputs])
            drawn = [{"assignments": chain.topics, "paths": chain.paths} for chain in chains]
            return [{name: each[name] for name in self.gibbs_sites} for each in drawn]

        sites = {name: gibbs_sites[name].astype(jnp.int32) for name in self.gibbs_sites}
        shapes = {name: jax.ShapeDtypeStruct(sites[name].shape, np.int32) for name in sites}
        # The kernels weigh tokens in single precision too.
        values = {name: each.astype(jnp.float32) for name, each in self._given(hmc_sites).items()}
        drawn = on_host(sweep, shapes, seed_words(rng_key), sites, values)
        return {name: drawn[name].astype(gibbs_sites[name].dtype) for name in sites}

    def to_fit(self, mcmc: Any, chain: int = 0) -> Fit:
        """Return one chain's last state as a `Fit`, with its parameters fixed as last drawn."""
        if mcmc.last_state is None:
            raise CrosstopicError("to_fit needs an MCMC that has run")
        if whole_number("chain", chain, 0) >= mcmc.num_chains:
            raise CrosstopicError(f"there is no chain {chain}: the last is {mcmc.num_chains - 1}")
        last = {name: each[chain, -1] for name, each in mcmc.get_samples(True).items()}
        own = {
            name: np.reshape(mcmc.last_state.z[name], (mcmc.num_chains, -1))[chain]
            for name in self.gibbs_sites
        }
        keys = mcmc.last_state.rng_key
        seed = seed_words(keys if mcmc.num_chains == 1 else keys[chain])
        state = self._chain(seed, own, self._given(last))
        fixed = {**self._structure.priors.fixed, **state.values}
        planned = replace(self._stepper.state, structure=self._with_priors(fixed, {}))
        planned.structure.check(planned.corpus)
        num_steps = int(np.max(mcmc.last_state.hmc_state.i))
        return Stepper(planned).as_fit([replace(state, values={})], num_steps, {})

    def _with_priors(self, fixed: Values, sampled: Mapping[str, Hyperprior]) -> Structure:
        priors = replace(self._structure.priors, fixed=fixed, sampled=sampled)
        return replace(self._structure, priors=priors)

    def _prototypes(self) -> dict[str, Any]:
        with handlers.substitute(substitute_fn=init_to_sample), handlers.seed(rng_seed=0):
            return self._values()

    def _values(self) -> dict[str, Any]:
        """Run the priors, and return the value of each parameter that varies."""
        structure, given = self._structure, self._priors()
        if not isinstance(given, Mapping) or not given:
            raise CrosstopicError("priors must return values by name, such as {'alpha': alpha}")
        values = dict(given)
        for name, prior in structure.priors.sampled.items():
            if name not in values:
                family = getattr(dist, prior.family)(**prior.parameters)
                values[name] = numpyro.sample(name, family.to_event(len(prior.shape)))
        return {name: _checked(structure, name, value) for name, value in values.items()}

    def _given(self, sites: Mapping[str, Any]) -> dict[str, Any]:
        with handlers.block(), handlers.substitute(data=dict(sites)):
            return self._values()

    def _chain(self, seed: Any, sites: Mapping[str, Any], values: Mapping[str, Any]) -> Chain:
        topics, paths = (
            np.asarray(sites["assignments"]),
            np.asarray(sites.get("paths", np.arange(0))),
        )
        self._structure.check_chain(topics, paths)
        return Chain(
            topics.astype(np.uint16),
            paths.astype(np.uint32),
            int(from_words(seed, np.uint64)),
            {name: np.array(value, np.float64) for name, value in values.items()},
        )


def _varying_log_joint(structure: Structure, topics: Any, paths: Any, values: Values) -> Any:
    """Sum the terms that depend on ``values``. The others would only cost time and precision."""
    counts = JaxCounts(structure.layout, topics, paths)
    parameters = structure.priors.parameters(values)
    return sum(factor.jax_term(counts, parameters) for factor in structure.factors_of(*values))


def _uniform_site(name: str, low: Any, stop: Any) -> Any:
    """Declare a site that starts anywhere in its range. The factor holds its density."""
    return numpyro.sample(name, dist.DiscreteUniform(low, stop - 1).mask(False).to_event(1))


def _checked(structure: Structure, name: str, value: Any) -> Any:
    """Return a parameter within the kernels' limits, or NaN (which NUTS rejects) if negative."""
    roles, value = structure.priors.roles_of(name), jnp.asarray(value, float)
    if not roles:
        known = ", ".join(dict.fromkeys(structure.priors.roles.values()))
        raise CrosstopicError(f"priors returns '{name}', but the model's parameters are {known}")
    shapes = set.intersection(*(set(structure.owners[role][1].sampled_shapes) for role in roles))
    if value.shape not in {(), *shapes}:
        wanted = " or ".join(
            ["one value", *(" by ".join(map(str, each)) for each in shapes if each)]
        )
        raise CrosstopicError(f"priors returns '{name}' with the shape {value.shape}, not {wanted}")
    if not (role := structure.role_of(name)).positive:
        return value * jnp.ones(role.shape)
    return jnp.where(value >= 0, jnp.clip(value, SMALLEST_PRIOR, LARGEST_PRIOR), jnp.nan)
