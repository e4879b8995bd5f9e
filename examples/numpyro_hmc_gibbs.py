"""Let NUTS sample a hierarchical prior that the sweep has no update for.

Here α is a half-Cauchy total times a Dirichlet's shares, so that topics may differ in size.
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
    total = numpyro.sample("total", dist.HalfCauchy(5.0))
    shares = numpyro.sample("shares", dist.Dirichlet(jnp.ones(NUM_TOPICS)))
    return {"alpha": total * shares}


def main():
    corpus, model = Corpus(sample_documents(["en", "de"])), PLTM(NUM_TOPICS, alpha=0.5)
    # Random assignments look like a large α, under which topics are slow to form.
    start = fit(model, corpus, num_sweeps=100, num_chains=1)

    sweep = GibbsSweep(model, corpus, priors, sweeps_per_step=2)
    kernel = HMCGibbs(NUTS(sweep.model), sweep.gibbs_fn, sweep.gibbs_sites)
    mcmc = MCMC(kernel, num_warmup=100, num_samples=100, progress_bar=False)
    mcmc.run(
        jax.random.key(0),
        init_params={"assignments": start.assignments[0]},
        extra_fields=["~z.assignments"],  # do not store them with every draw
    )

    samples = mcmc.get_samples()
    print(f"α in sum: {samples['total'].mean():.2f} ± {samples['total'].std():.2f}")
    topics = sweep.to_fit(mcmc).top_words(4).assign(share=samples["shares"].mean(axis=0))
    print(topics.sort_values("share", ascending=False).round(3).to_string())


if __name__ == "__main__":
    main()
