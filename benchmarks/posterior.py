"""Measure `Fit.posterior` and `choose_topics`, for docs/figures.md.

    python benchmarks/posterior.py DATA [--only PART ...]

All times are CPU seconds.
"""

import argparse
import sys
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from crosstopic.analysis import choose_topics
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import fit
from crosstopic.inference.mcmc import workers
from crosstopic.models import LDA, MLSLDA, PLTM, WordTransfer, simulate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from planted import planted

GRID = [2, 5, 10, 20, 40, 80]
# Link groups, tokens in a document, and the α and β that they are drawn with.
CORPORA = [
    (200, 40, 0.1, 0.05),
    (400, 15, 0.05, 0.02),
    (150, 80, 0.3, 0.1),
    (300, 25, 0.2, 0.01),
    (200, 60, 0.5, 0.02),
]
MODELS = [
    ("PLTM", PLTM, ("en", "de")),
    ("PLTM, alpha=0.1", partial(PLTM, alpha=0.1), ("en", "de")),
    ("LDA, alpha=0.5, beta=0.1", partial(LDA, alpha=0.5, beta=0.1), ("en",)),
]


def training(data, name, *languages):
    documents = read_documents(
        *(data / "corpora" / name / f"{each}.jsonl.gz" for each in languages)
    )
    return documents[documents.split == "train"]


def matches(first, second):
    """Return the row of the second (topic, outcome) table that is most like each of the first."""
    roots = [np.sqrt(each / each.sum(axis=1, keepdims=True)) for each in (first, second)]
    return linear_sum_assignment(roots[0] @ roots[1].T, maximize=True)[1]


def changed(before, after):
    return np.mean(before.argmax(axis=1) != after.argmax(axis=1))


def steadiness(data):
    """The share of documents with another top topic ten sweeps later."""
    corpus, rows = Corpus(training(data, "debian-descriptions", "en", "de")), []
    for seed in range(3):
        result = fit(PLTM(50), corpus, num_sweeps=100, seed=seed)
        for sweeps in (200, 300, 470, 640, 950, 1000):
            earlier = result.resume(sweeps - result.num_sweeps)
            result, best = earlier.resume(10), earlier.best_chain
            rows.append(
                {
                    "sweeps": sweeps,
                    "one sweep": changed(earlier.doc_topic(best), result.doc_topic(best)),
                    "posterior": changed(
                        earlier.posterior.doc_topic(), result.posterior.doc_topic()
                    ),
                    "another best chain": result.best_chain != best,
                }
            )
    print(pd.DataFrame(rows).round(3).to_string())


def coverage(data):
    """How often 90% intervals hold the shares that a corpus was drawn from."""
    for size, alpha, length, languages in [
        (5, 0.5, 40, ("en", "de")),
        (10, 0.1, 15, ("en", "de")),
        (10, 0.3, 80, ("en",)),
        (20, 0.1, 40, ("en", "de")),
        (20, 1.0, 80, ("en", "de")),
    ]:
        shape = Corpus(planted(50, 300, length, 1, 1, seed=0, languages=languages))
        model, found = (PLTM if languages[1:] else LDA)(size, alpha=alpha, beta=0.05), []
        for seed in range(3):
            documents, truth = simulate(model, shape, seed)
            posterior = fit(model, Corpus(documents), num_sweeps=400, seed=seed).posterior
            theta, means = truth["theta"][shape.document_groups], posterior.doc_topic()
            order = matches(means.T, theta.T)
            shares = np.bincount(truth["z"], minlength=size) / shape.num_tokens
            held = inside(theta[:, order], *posterior.interval("doc_topic"))
            overall = inside(shares[order], *posterior.interval("topic_shares"))
            found.append([held.mean(), held[means > 0.1].mean(), overall.mean()])
        table = pd.DataFrame(found, columns=["documents", "those over 0.1", "topics"])
        print(f"{model}, {length} tokens\n{table.agg(['mean', 'min', 'max']).round(3)}", flush=True)


def inside(values, lower, upper):
    return np.asarray((lower <= values) & (values <= upper))


def cost(data):
    """The time of a fit over that of the same fit without sums and draws."""
    never = mock.Mock(return_value=False)
    corpus = Corpus(training(data, "debian-descriptions", "en", "de"))
    lexicon = read_lexicon(data / "lexicons" / "muse" / "en-de.dict.gz")
    for model, turns in ((PLTM(50), 10), (WordTransfer(50, lexicon), 3)):
        start = fit(model, corpus, num_sweeps=0, workers=1)
        start.resume(10, workers=1)  # loads the compiled code
        runs, seconds = [start, start], np.zeros(2)
        for _ in range(turns):  # in turns, so that the machine's load falls on both alike
            for summing in (0, 1):
                off = mock.patch.multiple(workers, is_summed=never, is_drawn=never)
                with nullcontext() if summing else off:
                    began = time.process_time()
                    runs[summing] = runs[summing].resume(100, workers=1)
                    seconds[summing] += time.process_time() - began
            name = f"{start.model_name}, {runs[0].num_sweeps} sweeps"
            print(f"{name}: {seconds.round(1)}, ratio {seconds[1] / seconds[0]:.3f}", flush=True)


def coefficients(data):
    """How often a fit's 90% intervals of η hold the estimates of chains that it has not seen."""
    for lang in ("en", "de"):
        corpus = Corpus(training(data, "webis-cls10", lang).head(1000), min_df=3)
        run = partial(fit, MLSLDA(12), corpus, num_sweeps=300)
        others = [run(num_chains=1, seed=seed) for seed in range(10, 18)]
        for seed in range(2):
            result, held = run(seed=seed), []
            tables = [
                result.coefficients(1, each).sort_index() for each in (None, result.best_chain)
            ]
            for other in others:
                own = matches(result.posterior.topic_word(lang), other.posterior.topic_word(lang))
                eta = other.coefficients().eta[own].to_numpy()
                held.append([inside(eta, table.lower, table.upper) for table in tables])
            pooled, single = np.mean(held, axis=(0, 2))
            print(f"{lang}, seed {seed}: pooled {pooled:.3f}, one chain {single:.3f}", flush=True)


def choosing(data):
    """How often `choose_topics` finds a planted K, or its neighbour on the grid."""
    for size in (5, 10, 20):
        steps = []
        for run in range(10):
            corpus, (name, model, languages) = CORPORA[run % 5], MODELS[run % 3]
            documents = planted(size, *corpus, seed=[run, size], languages=languages)
            choice = choose_topics(model, documents, GRID, num_sweeps=200, num_chains=3, seed=run)
            steps.append(abs(GRID.index(choice.recommended) - GRID.index(size)))
            print(f"{size} topics, {corpus}, {name}: {choice.recommended}", flush=True)
            if steps[-1] > 1:
                print(choice, flush=True)
        print(f"exact: {steps.count(0)}; a neighbour: {steps.count(1)}; runs: {len(steps)}")


def main():
    parts = {each.__name__: each for each in (steadiness, coverage, cost, coefficients, choosing)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    for name in options.only:
        parts[name](options.data)


if __name__ == "__main__":
    main()
