"""Word vectors that are held in memory, a table for each language."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.text.normalization import normal_form
from crosstopic.corpus.vectors.pretrained import Vectors


class Tables:
    """Each language's words and their (word, dimension) vectors, all in one space."""

    def __init__(self, name: str, tables: Mapping[str, tuple[Sequence[str], ArrayLike]]) -> None:
        self.name = name
        self.words: dict[str, list[str]] = {}
        self.vectors: dict[str, Vectors] = {}
        for code, (words, given) in tables.items():
            lang, vectors = normalize_language(code), np.asarray(given, np.float32)
            if vectors.ndim != 2 or len(vectors) != len(words) or not vectors.size:
                raise CrosstopicError(
                    f"the vectors for {lang!r} must have a row for each of its {len(words):,} "
                    f"words, but their shape is {vectors.shape}"
                )
            if not np.isfinite(vectors).all():
                raise CrosstopicError(f"the vectors for {lang!r} must be finite")
            self.words[lang], self.vectors[lang] = list(words), vectors
        sizes = {lang: vectors.shape[1] for lang, vectors in self.vectors.items()}
        if len(set(sizes.values())) != 1:
            raise CrosstopicError(
                f"{name}: aligned vectors have one number of dimensions, but these have {sizes}"
            )

    def embed(self, words: Sequence[str], lang: str) -> Vectors:
        """Return the vectors of words as spelled, else whatever their case, else zeros."""
        if lang not in self.words:
            raise CrosstopicError(
                f"{self.name}: there are no vectors for {lang!r}, only for "
                f"{', '.join(self.words)}; add a file for it, or leave its documents out"
            )
        # Files list the commonest word first, so the first of equal spellings wins.
        backwards = list(enumerate(self.words[lang]))[::-1]
        exact = {word: row for row, word in backwards}
        folded = {_folded(word): row for row, word in backwards}
        rows = np.array([exact.get(word, folded.get(_folded(word), -1)) for word in words], int)
        return np.where(rows[:, None] >= 0, self.vectors[lang][rows], np.float32(0))


def _folded(word: str) -> str:
    return normal_form("NFKC", word).casefold()
