"""Count what a corpus holds."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.corpus import Corpus, metadata_of
from crosstopic.corpus.documents.columns import Column, contents_of
from crosstopic.corpus.documents.values import CellError, as_text
from crosstopic.corpus.languages import are_main
from crosstopic.corpus.lexicons.lexicon import Lexicon

_VALUES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Facts:
    """A corpus, and the counts that describe it."""

    corpus: Corpus
    lexicon: Lexicon | None

    @functools.cached_property
    def rows(self) -> pd.DataFrame:
        """Each document's id, language, link group, text and tokens, and what is true of it."""
        documents = self.corpus.documents
        rows = documents[["id", "lang"]].assign(
            group=self.corpus.document_groups,
            text=pd.Series([" ".join(own.split()) for own in contents_of(documents)], dtype=object),
            tokens=np.diff(self.corpus.document_offsets),
        )
        rows["blank"] = rows["text"] == ""
        rows["emptied"] = (rows["tokens"] == 0) & ~rows["blank"]
        rows["repeat"] = rows.duplicated(["lang", "text"]) & ~rows["blank"]
        languages = rows["lang"].mask(rows["blank"]).groupby(rows["group"]).transform("nunique")
        rows["linked"] = (languages > 1) & ~rows["blank"]
        return rows

    @functools.cached_property
    def languages(self) -> pd.DataFrame:
        """A row of counts for each language."""
        table = self.rows.groupby("lang", sort=False).agg(
            documents=("id", "size"),
            linked=("linked", "sum"),
            blank=("blank", "sum"),
            repeats=("repeat", "sum"),
            tokens=("tokens", "sum"),
            shortest=("tokens", "min"),
            median=("tokens", "median"),
            longest=("tokens", "max"),
        )
        table["words"] = [len(self.corpus.vocabulary[lang]) for lang in table.index]
        if self.lexicon is not None:
            table["coverage"] = pd.Series(self._coverage(self.lexicon))
        return table

    @property
    def main_languages(self) -> pd.DataFrame:
        """Those of the `languages` that are more than a few stray rows."""
        return self.languages[are_main(self.languages["documents"])]

    @functools.cached_property
    def links(self) -> pd.DataFrame:
        """How many links each two languages share."""
        linked = self.rows[self.rows["linked"]]
        groups = {lang: set(own) for lang, own in linked.groupby("lang")["group"]}
        counts = [
            (first, second, len(groups.get(first, set()) & groups.get(second, set())))
            for first, second in itertools.combinations(self.corpus.languages, 2)
        ]
        return pd.DataFrame(counts, columns=["source", "target", "links"])

    def commonest(self, lang: str, size: int) -> list[str]:
        """Return a language's commonest words."""
        order = np.argsort(-self._frequencies(lang), kind="stable")[:size]
        return [self.corpus.vocabulary[lang][word] for word in order]

    def document_shares(self, lang: str) -> NDArray[np.float64]:
        """Return the (word,) share of a language's documents that each word is in."""
        is_own, size = self.rows["lang"].to_numpy() == lang, len(self.corpus.vocabulary[lang])
        owners = np.repeat(np.flatnonzero(is_own), self.rows["tokens"].to_numpy()[is_own])
        words = pd.unique(owners * size + self._words(lang)) % max(size, 1)
        return np.asarray(np.bincount(words, minlength=size) / is_own.sum())

    def columns(self) -> dict[str, str]:
        """Describe each column beside the text and its id, language and link."""
        others = metadata_of(self.corpus).drop(columns=["id", "lang", "link"], errors="ignore")
        described = {}
        for name, cells in others.items():
            try:
                described[str(name)] = _described(Column(cells))
            except CellError as error:
                described[str(name)] = f"no covariate, since {error}"
            except TypeError:
                described[str(name)] = "no covariate, since a cell holds several values"
        return described

    def _words(self, lang: str) -> NDArray[np.int32]:
        is_own = np.repeat(self.rows["lang"].to_numpy() == lang, self.rows["tokens"].to_numpy())
        return np.asarray(self.corpus.word_ids[is_own])

    def _frequencies(self, lang: str) -> NDArray[np.intp]:
        return np.bincount(self._words(lang), minlength=len(self.corpus.vocabulary[lang]))

    def _coverage(self, lexicon: Lexicon) -> dict[str, float]:
        """Return each language's share of tokens that have a translation among the others'."""
        members = {
            lang: lexicon.memberships(self.corpus, lang, match_stems=True)
            for lang in self.corpus.languages
        }
        owners = np.concatenate([np.unique(concepts) for concepts, _ in members.values()])
        is_shared, shares = np.bincount(owners) > 1, {}
        for lang, (concepts, words) in members.items():
            counts = self._frequencies(lang)
            translated = np.unique(words[is_shared[concepts]])
            shares[lang] = counts[translated].sum() / max(1, counts.sum())
        return shares


def _described(column: Column) -> str:
    if column.kind != "category" and not column.blank.all():
        numbers = column.numbers()
        ends = column.values().iloc[[np.nanargmin(numbers), np.nanargmax(numbers)]]
        parts = [f"from {' to '.join(map(as_text, ends))}"]
    else:
        counts = pd.Series(column.levels()).value_counts()
        parts = [
            f"{value:.30}{'...' * (len(value) > 30)} ({size:,})"
            for value, size in counts.head(_VALUES_SHOWN).items()
        ]
        if len(counts) > _VALUES_SHOWN:
            parts.append(f"{len(counts) - _VALUES_SHOWN:,} more")
    if column.blank.any():
        parts.append(f"{column.blank.sum():,} blank")
    return f"{column.kind}: {', '.join(parts)}"
