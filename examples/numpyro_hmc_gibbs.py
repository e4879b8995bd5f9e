"""Let NUTS sample a hierarchical prior that the sweep has no update for.

Each topic's α scatters around a typical value, and how widely is learned too.
"""

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS, HMCGibbs

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import GibbsSweep, fit
from crosstopic.models import PLTM

NUM_TOPICS = 10


def priors():
    typical = numpyro.sample("typical", dist.HalfCauchy(1.0))
    spread = numpyro.sample("spread", dist.HalfNormal(1.0))
    with numpyro.plate("topics", NUM_TOPICS):
        return {"alpha": numpyro.sample("alpha", dist.LogNormal(jnp.log(typical), spread))}


def main():
    corpus, model = Corpus(sample_documents(["en", "de"])), PLTM(NUM_TOPICS, alpha=0.5)
    # Random assignments look like a large α, under which topics are slow to form.
    start = fit(model, corpus, num_sweeps=100, num_chains=1)

    sweep = GibbsSweep(model, corpus, priors, sweeps_per_step=2)
    kernel = HMCGibbs(NUTS(sweep.model), sweep.gibbs_fn, sweep.gibbs_sites)
    mcmc = MCMC(kernel, num_warmup=60, num_samples=60, progress_bar=False)
    mcmc.run(
        jax.random.key(0),
        init_params={"assignments": start.assignments[0]},
        extra_fields=["~z.assignments"],  # do not store them with every draw
    )

    samples = jax.device_get(mcmc.get_samples())
    for name in ("typical", "spread"):
        print(f"{name}: {samples[name].mean():.2f} ± {samples[name].std():.2f}")
    topics = sweep.to_fit(mcmc).top_words(4).assign(alpha=samples["alpha"].mean(axis=0))
    print(topics.sort_values("alpha", ascending=False).round(3).to_string())


if __name__ == "__main__":
    main()
