"""Drive the sweeps from NumPyro's MCMC, read the draws with ArviZ, and go on with a Fit."""

import arviz
import jax
import numpyro.distributions as dist
from numpyro.infer import MCMC

from crosstopic.corpus import Corpus, sample_documents
from crosstopic.inference import CollapsedGibbs
from crosstopic.models import PLTM


def main():
    corpus = Corpus(sample_documents(["en", "de"]))
    kernel = CollapsedGibbs(PLTM(10, alpha=dist.Gamma(1.0, 1.0)), sweeps_per_step=2)
    mcmc = MCMC(kernel, num_warmup=50, num_samples=100, num_chains=2, chain_method="vectorized")
    mcmc.run(jax.random.key(0), corpus)
    print(arviz.summary(arviz.from_numpyro(mcmc)))

    result = kernel.to_fit(mcmc, corpus)
    print(result.top_words(4).to_string())


if __name__ == "__main__":
    main()
