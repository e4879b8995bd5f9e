"""Compare the speed of `fit` with that of the same sweeps through NumPyro's and Pyro's MCMC.

    python benchmarks/mcmc.py DATA [--sweeps 1000] [--repeats 3] [--chains 1]

DATA holds ``benchmark/``. The model is PLTM with 50 topics, and the kernels have their defaults.
Times are the least CPU seconds of the repeats, with all set-up and JAX's compilation, but without
imports and Numba's. Pyro is timed only if it is installed, and only with one chain.
"""

import argparse
import importlib.util
import time
from functools import partial
from pathlib import Path

import jax
import pandas as pd
from numpyro.infer import MCMC

from crosstopic.corpus import Corpus, read_documents
from crosstopic.inference import CollapsedGibbs, fit
from crosstopic.models import PLTM

MODEL = PLTM(50)
SWEEPS_PER_STEP = 10


def by_fit(corpus, sweeps, chains):
    fit(MODEL, corpus, num_sweeps=sweeps, num_chains=chains, progress=False)


def by_numpyro(corpus, sweeps, chains, method="sequential"):
    jax.clear_caches()  # a user pays for the compilation too
    steps = {"num_warmup": 0, "num_samples": sweeps // SWEEPS_PER_STEP}
    mcmc = MCMC(CollapsedGibbs(MODEL), num_chains=chains, chain_method=method, **steps)
    mcmc.run(jax.random.key(0), corpus)
    jax.block_until_ready(mcmc.get_samples())


def by_pyro(corpus, sweeps, chains):
    import pyro

    from crosstopic.inference.pyro import CollapsedGibbs

    pyro.infer.MCMC(CollapsedGibbs(MODEL), sweeps // SWEEPS_PER_STEP, warmup_steps=0).run(corpus)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    for option, default in {"--sweeps": 1000, "--repeats": 3, "--chains": 1}.items():
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    files = {lang: options.data / "benchmark" / f"{lang}.txt.gz" for lang in ("en", "de")}
    parts = [
        read_documents(path, lang=lang, format="mallet-tokens") for lang, path in files.items()
    ]
    corpus = Corpus(pd.concat(parts, ignore_index=True))

    runners = {"fit": by_fit, "NumPyro": by_numpyro}
    if options.chains > 1:
        runners["NumPyro, vectorized"] = partial(by_numpyro, method="vectorized")
    elif importlib.util.find_spec("pyro"):
        runners["Pyro"] = by_pyro
    seconds = {name: [] for name in runners}
    for sweeps in [SWEEPS_PER_STEP] + [options.sweeps] * options.repeats:  # the first only loads
        for name, runner in runners.items():
            start = time.process_time()
            runner(corpus, sweeps, options.chains)
            seconds[name].append(time.process_time() - start)

    table = pd.DataFrame(seconds)[1:].min().to_frame("CPU seconds")
    draws = corpus.num_tokens * options.sweeps * options.chains
    table["million tokens a second"] = draws / 1e6 / table["CPU seconds"]
    table["share of fit's speed"] = table["CPU seconds"]["fit"] / table["CPU seconds"]
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
