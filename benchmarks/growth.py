"""Time what could grow faster than its input, at one and at ten times a size.

    python benchmarks/growth.py [score] [bounds] [soft-links] [ties] [transfer] [report] [copies]
        [prevalence] [topics] [effects] [gaps]

The words are synthetic, and follow Zipf's law. Times are CPU seconds. Memory is the peak that
NumPy and Python allocate, in a second call if the first was short.
"""

import argparse
import copy
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from crosstopic.analysis import document_bounds, effects, prevalence, report, transfer
from crosstopic.analysis.internal import topic_records
from crosstopic.corpus import Corpus, CrosstopicError, Lexicon
from crosstopic.corpus.copies import originals
from crosstopic.inference import fit
from crosstopic.models import PLTM
from crosstopic.models.soft_links import soft_links

LANGUAGES = "en de fr es it pt nl sv da fi pl cs hu ro tr ru uk el bg id".split()  # noqa: SIM905
_TOO_SLOW_TO_TRACE = 5
WORDS = np.array([f"w{number}" for number in range(5000)], object)


def documents(size, num_languages=2, length=50, num_words=5000, seed=0):
    """Return ``size`` linked documents in each language."""
    generator, weights = np.random.default_rng(seed), 1 / np.arange(10, 10 + num_words)
    drawn = generator.choice(num_words, (num_languages * size, length), p=weights / weights.sum())
    languages = np.repeat(LANGUAGES[:num_languages], size)
    links = np.tile(np.arange(size), num_languages)
    return pd.DataFrame({"lang": languages, "link": links, "tokens": WORDS[drawn].tolist()})


def fitted(frame, num_topics=50):
    return fit(PLTM(num_topics), Corpus(frame), num_sweeps=10, num_chains=1, workers=1)


def one_link(measure, size):
    result = fitted(documents(1000))
    return partial(measure, result, result.corpus.encode(documents(size, seed=1).assign(link=0)))


def linking(size, **shape):
    lexicon = Lexicon.from_concepts({"en": [word], "de": [word]} for word in WORDS.tolist())
    return partial(soft_links, Corpus(documents(size, **shape)), lexicon, "en", False)


def reporting(num_languages, folder):
    result, test = fitted(documents(300, num_languages)), documents(100, num_languages, seed=1)
    return partial(report, result, Path(folder, "report.html"), test=test)


def copying(size):
    """Make every tenth short document a copy of the one before, with another last word."""
    tokens = documents(size, num_languages=1, length=15)["tokens"].tolist()
    tokens[1::10] = [[*own[:-1], "outlet"] for own in tokens[::10]]
    corpus = Corpus(pd.DataFrame({"lang": "en", "tokens": tokens}))
    is_copy = originals(corpus) != np.arange(size)
    print(f"copies: {is_copy[1::10].sum():,} of {size // 10:,} found, {is_copy.sum():,} in all")
    return lambda: originals(copy.copy(corpus))  # A corpus's sketch would be kept.


def trends(num_levels):
    """Ask for a trend over 100 years in each level, which has 100 documents."""
    size, generator = 100 * num_levels, np.random.default_rng(0)
    columns = {"year": generator.integers(1900, 2000, size), "level": np.arange(size) % num_levels}
    frame = documents(size, length=10).join(pd.DataFrame(columns), on="link")
    frame["level"] = frame["level"].map("level {}".format)
    return partial(prevalence, fitted(frame, 20), ["year", "level"])


def with_topics(read, num_topics, linked=1.0):
    frame = documents(500).assign(year=np.tile(np.arange(500) % 30, 2))
    frame["link"] = frame["link"].where(frame["link"] < linked * 500)
    result = fitted(frame, num_topics)
    return lambda: read(copy.copy(result))  # A copy has computed nothing yet.


def score(result, unseen):
    return result.score(unseen, crosslingual=True)


def cases(folder):
    """Return each job's unit, smaller size, and a function that prepares it for a size."""
    return {
        "score": ("documents a side", 1000, partial(one_link, score)),
        "bounds": ("documents a side", 100, partial(one_link, document_bounds)),
        "soft-links": ("documents a side", 2000, linking),
        "ties": ("documents a side", 400, partial(linking, num_words=3)),
        "transfer": ("topics", 100, lambda size: partial(transfer, fitted(documents(3000), size))),
        "prevalence": ("levels", 15, trends),
        "topics": ("topics", 1000, partial(with_topics, topic_records)),
        "effects": ("topics", 1000, partial(with_topics, partial(effects, formula="year"))),
        "gaps": (
            "topics",
            1000,
            partial(with_topics, partial(effects, formula="lang"), linked=0.5),
        ),
        "copies": ("documents", 100_000, copying),
        "report": ("languages", 2, partial(reporting, folder=folder)),
    }


def outcome(job):
    try:
        job()
    except CrosstopicError:
        return "refused after "
    return ""


def measured(job):
    start = time.process_time()
    ending, seconds = outcome(job), time.process_time() - start
    if seconds > _TOO_SLOW_TO_TRACE:
        return f"{ending}{seconds:.2f} s"
    tracemalloc.start()
    outcome(job)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{ending}{seconds:.2f} s, {peak / 1e6:,.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().names or cases(folder):
            unit, size, prepare = cases(folder)[name]
            outcome(smaller := prepare(size))  # loads the compiled code
            print(f"{name}, {size:,} {unit}: {measured(smaller)}", flush=True)
            print(f"{name}, {10 * size:,} {unit}: {measured(prepare(10 * size))}", flush=True)
