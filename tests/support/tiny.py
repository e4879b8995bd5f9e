"""Corpora and lexicons that are small enough to enumerate, and a few with planted topics."""

from functools import cache

import numpy as np
import pandas as pd

from crosstopic.corpus import Corpus, Encoder, Lexicon
from crosstopic.models.internal import catalogue

ZOO = {model.__name__: model for model in catalogue.ZOO.values()}
"""Every model, so that none can be added without meeting the tests' contracts."""


def documents(*lines):
    """Read documents from lines like ``en#1=4.5: a b``: language, link, response and tokens.

    ``en@sport: a b`` has a label.
    """
    rows = []
    for line in lines:
        head, _, tokens = line.partition(":")
        head, _, label = head.partition("@")
        head, _, response = head.partition("=")
        lang, _, link = head.partition("#")
        rating = float(response) if response else None
        rows.append(
            {"lang": lang, "link": link or None, "response": rating, "tokens": tokens.split()}
            | ({"label": label} if label else {})
        )
    return rows


def corpus(*lines):
    return Corpus(documents(*lines))


def lexicon(*concepts, parents=None):
    """Read concepts from lines like ``en:a,b de:x``."""
    sides = [[side.split(":") for side in concept.split()] for concept in concepts]
    words = [{lang: terms.split(",") for lang, terms in concept} for concept in sides]
    return Lexicon.from_concepts(words, parents)


def zoo_model(name, num_topics, lexicon, **options):
    """Make a model of the zoo, with the lexicon if it takes one."""
    if hasattr(ZOO[name], "lexicon"):
        options["lexicon"] = lexicon
    needs = {"SoftLink": {"source_sweeps": 20}, "EncoderTransfer": {"encoder": planted_encoder()}}
    return ZOO[name](num_topics, **needs.get(name, {}) | options)


@cache
def planted_encoder(num_topics=3):
    """Give each planted topic's words like vectors, and random ones to some single letters."""
    generator, words = np.random.default_rng(0), list(np.ndindex(num_topics, 5))
    centres = np.eye(8)[[topic for topic, _ in words] + [7] * 3]
    return Encoder.from_vectors(
        {
            lang: (
                [*(f"{lang}{topic}_{word}" for topic, word in words), *letters],
                centres + 0.15 * generator.normal(size=centres.shape),
            )
            for lang, letters in (("en", "abc"), ("de", "xyz"))
        },
        "planted",
    )


def planted_documents(num_pairs=24, num_topics=3, length=12, seed=0):
    """Return rated English-German pairs. Topic t owns the words en{t}_0 to en{t}_4, and so on."""
    generator, rows = np.random.default_rng(seed), []
    for pair in range(num_pairs):
        shares = generator.dirichlet(np.full(num_topics, 0.2))
        for lang in ("en", "de"):
            topics = generator.choice(num_topics, length, p=shares)
            rows.append(
                {
                    "id": f"{lang}{pair}",
                    "lang": lang,
                    "link": str(pair),
                    "response": topics.mean() + 0.1 * generator.normal(),
                    "tokens": [f"{lang}{topic}_{generator.integers(5)}" for topic in topics],
                }
            )
    return rows


def labelled_documents(names=("a", "b", "c"), num_pairs=40):
    """Return the planted pairs, without links, and labelled by their commonest topic."""
    rows = planted_documents(num_pairs, len(names))
    for row in rows:
        row["label"] = names[np.bincount([int(word[2]) for word in row["tokens"]]).argmax()]
    return pd.DataFrame(rows).drop(columns=["link", "response"])


def planted_lexicon(num_topics=3):
    """Translate four of each planted topic's five words, and two of them ambiguously."""
    pairs = [f"en:en{t}_{w} de:de{t}_{w}" for t in range(num_topics) for w in range(4)]
    return lexicon(*pairs, *(f"en:en{t}_0,en{t}_1 de:de{t}_2" for t in range(num_topics)))
