"""Run a model in Pyro: draw from it, score the draw, and sample its posterior with Pyro's MCMC.

This needs the extra: pip install 'crosstopic[pyro]'
"""

import arviz
import pyro

from crosstopic.corpus import Corpus, sample_documents, sample_lexicon
from crosstopic.inference.pyro import CollapsedGibbs, PyroProgram
from crosstopic.models import MLSLDA


def main():
    corpus, model = Corpus(sample_documents(["en", "de"])), MLSLDA(10, sample_lexicon(), alpha=0.5)
    pyro.set_rng_seed(0)

    trace = pyro.poutine.trace(PyroProgram(model)).get_trace(corpus)
    print("theta:", tuple(trace.nodes["theta"]["value"].shape))
    print(f"log density of a draw from the prior, with the data: {trace.log_prob_sum():,.0f}")

    kernel = CollapsedGibbs(model, sweeps_per_step=2)
    mcmc = pyro.infer.MCMC(kernel, num_samples=100, warmup_steps=50)
    mcmc.run(corpus)
    result = kernel.to_fit(mcmc, corpus)
    print(arviz.summary(result.trace, var_names=["log_joint", "sigma2"], kind="stats"))
    print(result.coefficients(4)[["eta", "en", "de"]].round(2).to_string())


if __name__ == "__main__":
    main()
