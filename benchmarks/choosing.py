"""How often `choose_topics` finds a planted K, or its neighbour on the grid.

python benchmarks/choosing.py [RUNS]
"""

import sys
from functools import partial
from pathlib import Path

from crosstopic.analysis import choose_topics
from crosstopic.models import LDA, PLTM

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


def main(runs):
    steps = []
    for run in range(runs):
        for size in (5, 10, 20):
            corpus, (name, model, languages) = CORPORA[run % 5], MODELS[run % 3]
            documents = planted(size, *corpus, seed=[run, size], languages=languages)
            choice = choose_topics(model, documents, GRID, num_sweeps=200, num_chains=3, seed=run)
            steps.append(abs(GRID.index(choice.recommended) - GRID.index(size)))
            print(f"{size} topics, {corpus}, {name}: {choice.recommended}", flush=True)
            if steps[-1] > 1:
                print(choice, flush=True)
    print(f"exact: {steps.count(0)}; a neighbour: {steps.count(1)}; runs: {len(steps)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10)
