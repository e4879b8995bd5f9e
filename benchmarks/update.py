"""Compare `Fit.update` with a new fit, for docs/figures.md.

    python benchmarks/update.py DATA

Of each corpus's links or documents, 15% are held out, and the last eleventh of the rest is added.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import paper_data

from crosstopic.corpus import Corpus, read_lexicon
from crosstopic.corpus.internal import overlap
from crosstopic.inference import fit
from crosstopic.models import PLTM, WordTransfer

TOPICS, CHAINS, MIN_DF = 30, 2, 3


def timed(function):
    start = time.process_time()
    return function(), time.process_time() - start


def measure(name, model, documents, seed):
    """Print one corpus's figures. Its last documents are the new ones."""
    groups = Corpus(documents).document_groups
    is_test = (np.random.default_rng(0).random(groups.max() + 1) < 0.15)[groups]
    is_late = groups > np.quantile(groups[~is_test], 10 / 11)
    old, new, test = (
        documents[rows] for rows in (~is_test & ~is_late, ~is_test & is_late, is_test)
    )

    def fitted(rows):
        return fit(model, Corpus(rows, min_df=MIN_DF), num_chains=CHAINS, seed=seed, workers=1)

    earlier = fitted(old)
    earlier.update(new, num_sweeps=1, workers=1)  # so that no compiling is timed
    updated, cost = timed(lambda: earlier.update(new, workers=1))
    anew, whole_cost = timed(lambda: fitted(documents[~is_test]))
    # Scores compare only over the same words.
    assert all(
        set(updated.corpus._vocabularies[lang].terms) == set(own.terms)
        for lang, own in anew.corpus._vocabularies.items()
    )
    for result in (updated, anew):  # each would leave out near copies of its own choice
        test = test[~overlap(result.corpus, result.corpus.encode(test)).seen]
    print(
        f"{name}, seed {seed}: "
        f"{earlier.corpus.num_tokens:,} to {updated.corpus.num_tokens:,} tokens; "
        f"{cost:.1f} s against {whole_cost:.1f} s ({cost / whole_cost:.2f}); "
        f"score {updated.score(test):.3f} against {anew.score(test):.3f}; "
        f"moved {np.median(updated.movement):.3f} in the median, {updated.movement.max():.3f} most",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    packages = paper_data.read(data, "debian-descriptions", "de")
    speeches = paper_data.read(data, "parlspeech", "es").sort_values("date", kind="stable")
    lexicon = read_lexicon(data / "lexicons" / "muse" / "en-es.dict.gz")
    for seed in range(2):
        measure("debian-descriptions", PLTM(TOPICS), packages[packages.split == "train"], seed)
        measure("parlspeech", WordTransfer(TOPICS, lexicon), speeches, seed)


if __name__ == "__main__":
    main()
