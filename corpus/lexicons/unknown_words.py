"""Substitutes for the words of unseen documents that a corpus knows only in another language."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from crosstopic.corpus.arrays import offsets_of
from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.lexicons.concepts import Ints
from crosstopic.corpus.lexicons.lexicon import Lexicon
from crosstopic.corpus.text.vocabulary import UNKNOWN
from crosstopic.corpus.tokens.words import split_unseen


@dataclass(frozen=True, eq=False)
class StandIns:
    """Which word of another language takes an unknown word's place.

    Attributes
    ----------
    by_spelling : bool
        Whether a word that is spelled alike does, which then comes first.
    translations : mapping
        For each language, the lexicon's terms that the corpus lacks, each with its commonest
        translation. Words are numbered through all languages.
    """

    by_spelling: bool
    translations: Mapping[str, Mapping[str, int]]

    @classmethod
    def of(cls, lexicon: Lexicon, corpus: Corpus, known: pd.DataFrame, by_spelling: bool) -> Self:
        """Take the corpus's words in concepts: ``concept``, ``lang``, ``word`` and ``count``."""
        table, translations = lexicon._table, {}
        for lang in (each for each in corpus.languages if each in lexicon.languages):
            rows, vocabulary = table.rows_of(lang), corpus._vocabularies[lang]
            entries = pd.DataFrame({"concept": table.owners[rows], "entry": table.members[rows]})
            pairs = entries.merge(known[known["lang"] != lang])
            pairs = pairs.sort_values("count", ascending=False, kind="stable")
            pairs = pairs.drop_duplicates("entry")
            pipeline = vocabulary.pipeline
            spelled = pipeline.normalize([table.terms[entry] for entry in pairs["entry"]])
            words = [word or "" for word in pipeline.single_words(spelled)]
            found = pd.Series(pairs["word"].to_numpy(), pd.Index(pipeline.terms(words), object))
            new = ~found.index.isin([None, "", *vocabulary.terms]) & ~found.index.duplicated()
            translations[lang] = dict(zip(found.index[new], found[new].tolist(), strict=True))
        return cls(by_spelling, translations)

    def find(self, unseen: Corpus, rows: Ints) -> tuple[Ints, Ints]:
        """Return each substitute's position among some rows of encoded documents, and its word."""
        found = [np.zeros((2, 0), np.int64)]
        for part in split_unseen(unseen.documents.iloc[rows], unseen._vocabularies):
            unknown = np.flatnonzero(part.ids == UNKNOWN)
            words = [part.numbered.distinct[position] for position in unknown]
            pipeline = unseen._vocabularies[part.lang].pipeline
            terms = pipeline.terms(words) if part.from_text else words
            table = self.translations.get(part.lang, {})
            ids = np.full(len(part.ids), UNKNOWN, np.int64)
            ids[unknown] = [table.get(term or "", UNKNOWN) for term in terms]
            if self.by_spelling:
                twins = _spelled_alike(unseen, part.lang, words)
                ids[unknown[twins >= 0]] = twins[twins >= 0]
            tokens = np.array([part.rows[part.numbered.documents()], ids[part.numbered.codes]])
            found.append(tokens[:, tokens[1] >= 0])
        documents, substitutes = np.hstack(found)
        return documents, substitutes


def _spelled_alike(corpus: Corpus, lang: str, words: Sequence[str]) -> Ints:
    """Return each word's number in the first other language that has it, or -1."""
    twins, vocabularies = np.full(len(words), UNKNOWN, np.int64), corpus._vocabularies
    starts = offsets_of([len(each.words) for each in vocabularies.values()])
    for start, (other, vocabulary) in zip(starts, vocabularies.items(), strict=False):
        if other != lang:
            ids = vocabulary.find_shown(words)
            with suppress(CrosstopicError):  # a user's own stemmer is not saved with a fit
                ids = np.where(ids >= 0, ids, vocabulary.find_words(words))
            twins = np.where((twins < 0) & (ids >= 0), start + ids, twins)
    return twins
