"""Compare fits that stop by themselves with the same chains run three times as long.

    python benchmarks/stopping.py DATA [--only CASE ...] [--seed N] [--most N]

Models and chains have their defaults, with 20 topics. With a dictionary, the two languages get
different documents. Retrieval and scores are taken on unseen documents.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis import retrieval
from crosstopic.corpus import Corpus, read_documents, read_lexicon
from crosstopic.inference import Fit, fit
from crosstopic.inference.internal import fit_state, is_settled
from crosstopic.models import PLTM, WordTransfer

# The corpus, the second language, the documents a side for training and for testing, and the tie.
CASES = {
    "sentences-links": ("sib200", "es", 500, 500, "links"),
    "paragraphs-links": ("xquad", "es", 140, 100, "links"),
    "packages-links": ("debian-descriptions", "de", 2000, 2000, "links"),
    "help-links": ("libreoffice-help", "de", 200, 1000, "links"),
    "packages-dictionary": ("debian-descriptions", "de", 1500, 2000, "muse"),
    "help-dictionary": ("libreoffice-help", "es", 200, 1000, "muse"),
    "parliaments-dictionary": ("parlspeech", "es", 800, 200, "muse"),
}
FIXED = (300, 1000)
SWEEPS = 50  # for each unseen document


def prepared(data, name, lang, num_train, num_test, tie):
    """Return the model, its corpus, and the test documents."""
    documents = read_documents(*(data / f"corpora/{name}/{each}.jsonl.gz" for each in ("en", lang)))
    documents = documents.drop(columns="split", errors="ignore")
    is_parallel = "link" in documents and documents["link"].notna().any()
    keys = documents["link"] if is_parallel else documents.groupby("lang").cumcount()
    complete = keys[keys.duplicated()].dropna().unique()
    places = pd.Series(np.random.default_rng(0).permutation(len(complete)), complete)
    place = keys.map(places) - num_test
    test = documents[place < 0]
    if tie == "links":
        return PLTM(20), Corpus(documents[place.between(0, num_train - 1)]), test
    place -= num_train * (is_parallel & (documents["lang"] == lang))
    train = documents[place.between(0, num_train - 1)].drop(columns="link", errors="ignore")
    lexicon = read_lexicon(data / f"lexicons/muse/en-{lang}.dict.gz")
    return WordTransfer(20, lexicon), Corpus(train), test


def measures(result, test):
    result = Fit(replace(fit_state(result), reference_chain=None))  # as in an unbroken run
    found = {"score": result.score(test, num_sweeps=SWEEPS)}
    if "link" in test.documents:
        found["retrieval"] = retrieval(result, test, num_sweeps=SWEEPS)
    return found


def compared(data, case, seed, most):
    """Yield a row for the fit that stops by itself, and for its chains at some fixed sweeps."""
    model, corpus, test = prepared(data, *CASES[case])
    test, result = corpus.encode(test), fit(model, corpus, num_sweeps=0, seed=seed, workers=1)
    found, settled = {}, None
    # The rule is asked every 50 sweeps, just as `until` does.
    while result.num_sweeps < 3 * max(*FIXED, settled or most):
        result = result.resume(50, workers=1)
        if settled is None and result.num_sweeps <= most and is_settled(result):
            settled = result.num_sweeps
        ends = [*FIXED, settled or most]
        if result.num_sweeps in (*ends, *(3 * end for end in ends)):
            found[result.num_sweeps] = measures(result, test)
    for end in sorted({*FIXED, settled or most}):
        early, late = found[end], found[3 * end]
        costs = (
            f"{name} {early[name]:.4f}, cost {late[name] - early[name]:+.4f}" for name in early
        )
        stop = f"{end:,} sweeps{' (settled)' * (end == settled)}"
        yield f"{case}, {corpus.num_tokens:,} tokens, {stop}: {'; '.join(costs)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most", type=int, default=2000, help="sweeps to settle in")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for case in args.only:
        print(*compared(args.data, case, args.seed, args.most), sep="\n", flush=True)
