"""The corpora of the speed benchmark, as MALLET's one-document-a-line files."""

import gzip
import shutil

import numpy as np

LANGUAGES = ("en", "de")


def unpack_benchmark(data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for lang in LANGUAGES:
        with (
            gzip.open(data / "benchmark" / f"{lang}.txt.gz") as packed,
            (folder / f"{lang}.txt").open("wb") as plain,
        ):
            shutil.copyfileobj(packed, plain)
    return folder


def write_synthetic(folder, num_tokens, num_words=125_000, num_topics=50, length=117):
    """Write linked pairs from a topic model with Zipfian words, which all occur at least once."""
    folder.mkdir(parents=True, exist_ok=True)
    generator = np.random.default_rng(0)
    num_pairs = num_tokens // (2 * length)
    shares = generator.dirichlet(np.full(num_topics, 0.1), num_pairs)
    for lang in LANGUAGES:
        topics = np.repeat(
            np.tile(np.arange(num_topics), num_pairs), generator.multinomial(length, shares).ravel()
        )
        words = np.empty(len(topics), int)
        for topic in range(num_topics):
            weights = generator.gamma(0.1, size=num_words) / np.arange(10, num_words + 10)
            tokens = np.flatnonzero(topics == topic)
            words[tokens] = generator.choice(num_words, len(tokens), p=weights / weights.sum())
        unused = np.setdiff1d(np.arange(num_words), words)
        repeats = np.setdiff1d(np.arange(len(words)), np.unique(words, return_index=True)[1])
        words[generator.choice(repeats, len(unused), replace=False)] = unused
        with (folder / f"{lang}.txt").open("w", encoding="ascii") as file:
            for pair, row in enumerate(
                generator.permuted(words.reshape(num_pairs, length), axis=1)
            ):
                print(
                    f"pair{pair}", "none", " ".join(f"w{word}" for word in row), sep="\t", file=file
                )
    return folder
