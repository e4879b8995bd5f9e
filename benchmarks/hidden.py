"""Real corpora whose translations are hidden from the fit, and models with true and false ties."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from skewed import PARALLEL, lexicon, pool_of

from crosstopic.corpus import Corpus, Encoder, Lexicon
from crosstopic.models import LDA, PLTM, EncoderTransfer, SoftLink, WordTransfer

TRUE_TIES = ("dictionary", "small dictionary", "soft links", "encoder", "encoder and dictionary")
FALSE_TIES = ("nothing", "scrambled dictionary", "permuted vectors")
LINKS = {"links": 1 / 2, "few links": 1 / 10, "shuffled links": 1 / 2}  # per unlinked document
SMALL = 0.1  # of the dictionary's concepts
MOST_TESTED = 600  # documents of a language


@dataclass(frozen=True)
class Halves:
    """``size`` documents of each language, none of which is a translation of another."""

    corpus: str
    languages: tuple[str, ...]
    size: int
    num_topics: int

    def __str__(self):
        return f"{self.corpus} {'-'.join(self.languages)}"

    @property
    def ties(self):
        return (*TRUE_TIES, *FALSE_TIES, *(LINKS if self.corpus in PARALLEL else ()))

    def documents(self, data, tie):
        """Return the documents to fit, and those that tell the truth.

        Those are the unlinked ones with their translations or, without any, other documents.
        """
        pool = pool_of(data, self.corpus, self.languages).sample(frac=1, random_state=0)
        pool = pd.concat(pool[pool.lang == lang] for lang in self.languages)
        if self.corpus not in PARALLEL:
            ranks = pool.groupby("lang").cumcount() - self.size
            return pool[ranks < 0], pool[ranks.between(0, MOST_TESTED - 1)]
        ranks, count = pd.factorize(pool.link)[0], len(self.languages)
        turns = ranks % count == pool.lang.map(self.languages.index)
        rest = ranks - count * self.size
        linked = pool[
            (rest >= 0) & (rest < max(LINKS.get(tie, 0) * self.size, 22 * (tie in LINKS)))
        ]
        if tie == "shuffled links":
            shuffle = np.random.default_rng(0).permutation
            links = linked.groupby("lang").link.transform(lambda own: shuffle(own.tolist()))
            linked = linked.assign(link=links)
        unlinked = pool[turns & (rest < 0)].assign(link=None)
        return pd.concat([unlinked, linked]), pool[(rest < 0) & (ranks < MOST_TESTED)]

    def corpus_of(self, documents):
        return Corpus(documents, min_df=2 if self.corpus in PARALLEL else 4)

    def model(self, data, tie, corpus):
        size, words = self.num_topics, lexicon(data, self.languages)
        generator = np.random.default_rng(0)
        if tie in LINKS:
            return PLTM(size)
        return {
            "dictionary": lambda: WordTransfer(size, words),
            "small dictionary": lambda: WordTransfer(
                size, words.select(generator.random(len(words)) < SMALL), identical_strings=False
            ),
            "soft links": lambda: SoftLink(size, words, source_sweeps=150),
            "encoder": lambda: EncoderTransfer(size),
            "encoder and dictionary": lambda: EncoderTransfer(size, lexicon=words),
            "nothing": lambda: LDA(size),
            "scrambled dictionary": lambda: WordTransfer(
                size, scrambled(words, corpus, generator), identical_strings=False
            ),
            "permuted vectors": lambda: EncoderTransfer(size, permuted(corpus, generator)),
        }[tie]()


def scrambled(words, corpus, generator):
    """Give the source words that a dictionary translates each other's translations."""
    source, *targets = corpus.languages
    concepts = []
    for lang in targets:
        ones, others = words.word_pairs(corpus, source, lang).T
        concepts += (
            {source: corpus.vocabulary[source][one], lang: corpus.vocabulary[lang][other]}
            for one, other in zip(ones, generator.permutation(others), strict=True)
        )
    return Lexicon.from_concepts(concepts)


def permuted(corpus, generator):
    """Give each language's words each other's vectors, except the source's."""
    tables = {}
    for lang, words in corpus.vocabulary.items():
        vectors = Encoder().embed(words, lang)
        tables[lang] = words, generator.permutation(vectors) if tables else vectors
    return Encoder.from_vectors(tables)
