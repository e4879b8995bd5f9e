"""How often the report's grade is wrong, on small corpora whose topics are planted.

python benchmarks/verdict.py [--repeats 27]
"""

import argparse
import itertools
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from crosstopic.analysis.diagnostics.grading import GRADES, grading
from crosstopic.analysis.reports.contents import take_measures
from crosstopic.corpus import Corpus, Lexicon
from crosstopic.inference import Fit, fit
from crosstopic.inference.arrays.chain import Sums
from crosstopic.inference.internal import fit_state
from crosstopic.models import PLTM, WordTransfer

WORDS, TRAINING, TEST, LENGTH = 400, 300, 60, 40
SIZES, EVIDENCE = (6, 10, 20), (("pairs",), ("test",), ("pairs", "test"))


def drawn(size, generator):
    """Return training and test documents. Word n of one language translates word n of the other."""
    theta = generator.dirichlet(np.full(size, 0.1), TRAINING + TEST)
    topics = generator.dirichlet(np.full(WORDS, 0.05), size)
    # Three tokens in ten have no topic, as in real text.
    chances = 0.7 * theta @ topics + 0.3 * generator.dirichlet(np.ones(WORDS))
    rows = [
        {
            "lang": lang,
            "link": str(link),
            "label": f"class {theta[link].argmax() % 3}",
            "tokens": [f"{lang}{n}" for n in generator.choice(WORDS, LENGTH, p=chances[link])],
        }
        for lang in ("en", "de")
        for link in range(TRAINING + TEST)
    ]
    documents = pd.DataFrame(rows)
    is_test = documents.link.astype(int) >= TRAINING
    return documents[~is_test], documents[is_test]


def lexicon(sources, targets):
    pairs = zip(sources, targets, strict=True)
    return Lexicon.from_concepts({"en": f"en{one}", "de": f"de{other}"} for one, other in pairs)


def renumbered(result, order):
    """Return the last sweep, with other numbers for the German topics."""
    run, german = fit_state(result), (result.corpus.tokens().lang == "de").to_numpy()
    [chain] = run.chains
    topics = np.where(german, order.astype(np.uint16)[chain.topics], chain.topics)
    return Fit(replace(run, chains=(replace(chain, topics=topics, sums=Sums()),)))


def cases(size, training, generator, seed):
    options = {"num_sweeps": 150, "num_chains": 1, "seed": seed, "progress": False}
    corpus, known = Corpus(training), np.arange(0, WORDS, 2)
    linked = fit(PLTM(size, alpha=0.1), corpus, **options)
    yield "true links", linked
    yield "a true dictionary", fit(WordTransfer(size, lexicon(known, known)), corpus, **options)
    order = np.arange(size)
    order[::2] = np.roll(order[::2], 1)
    yield "half the topics misaligned", renumbered(linked, order)
    yield "topics numbered at random", renumbered(linked, generator.permutation(size))
    links = training.groupby("lang").link.transform(lambda own: generator.permutation(own.tolist()))
    shuffled = Corpus(training.assign(link=links))
    yield "shuffled links", fit(PLTM(size, alpha=0.1), shuffled, **options)
    scrambled = lexicon(known, generator.permutation(known))
    yield "a scrambled dictionary", fit(WordTransfer(size, scrambled), corpus, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=27)
    warnings.simplefilter("ignore")
    settings = itertools.cycle(itertools.product(SIZES, EVIDENCE))
    unseen, rows = np.arange(1, WORDS, 2), []
    for seed in range(parser.parse_args().repeats):
        (size, kinds), generator = next(settings), np.random.default_rng(seed)
        training, test = drawn(size, generator)
        given = {"pairs": lexicon(unseen, unseen), "test": test}
        for name, result in cases(size, training, generator, seed):
            found = take_measures(result, **{kind: given[kind] for kind in kinds})
            graded = grading(found, found.targets[0])
            sizes = {each.kind: round(float(each.size), 2) for each in graded.readings}
            print(seed, size, "+".join(kinds), name, graded.grade, sizes, sep="\t", flush=True)
            rows.append({"case": name, "grade": graded.grade})
    table = pd.DataFrame(rows)
    counts = pd.crosstab(table.case, table.grade).loc[table.case.unique()]
    print(counts.reindex(columns=["unknown", *GRADES], fill_value=0))


if __name__ == "__main__":
    main()
