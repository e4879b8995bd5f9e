"""The encoder: a vector for each word, in a space that languages share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.errors import CrosstopicError, warn
from crosstopic.corpus.languages import normalize_language
from crosstopic.corpus.provenance.calls import call_of, files_of, made_by, source_of
from crosstopic.corpus.provenance.inputs import without_folders
from crosstopic.corpus.text.normalization import caseless
from crosstopic.corpus.vectors.pretrained import Loaded, Pretrained, Vectors

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LOW_COVERAGE = 0.5


class Encoder:
    """A pretrained multilingual encoder, which gives words with like meanings like vectors.

    It needs the ``encoder`` extra, and is loaded on first use. Each word is embedded once, and
    then kept in the user's cache folder, or in ``$CROSSTOPIC_CACHE``. `read_vectors` and
    `Encoder.from_vectors` make an encoder that needs no extra.

    Parameters
    ----------
    model
        A sentence-transformers model: its name on the Hugging Face hub, a folder, which works
        offline, or a loaded ``SentenceTransformer``, with any prompt or code of its own. By
        default ``sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2``.
    progress
        Whether to show a bar while embedding. By default, in a terminal or a notebook.
    """

    _source: "Pretrained | _WordVectors | _DocumentVectors"

    def __init__(self, model: Any = None, *, progress: bool | None = None) -> None:
        model = DEFAULT_MODEL if model is None else model
        if isinstance(model, str | os.PathLike) and os.fspath(model).strip():
            self._source = Pretrained(os.fspath(model), progress)
            is_folder = self._source.is_folder
            name = files_of("encoder", [model])[0] if is_folder else source_of("model", model)
            made_by(self, call_of("Encoder", name))
        elif hasattr(model, "encode") and not isinstance(model, str):
            self._source = Loaded(model, progress)
        else:
            raise CrosstopicError(
                "an encoder is a model's name, a folder or a SentenceTransformer, not "
                f"{model!r:.40}"
            )

    @classmethod
    def from_vectors(
        cls, vectors: Mapping[str, tuple[Sequence[str], ArrayLike]], name: str = "given vectors"
    ) -> Self:
        """Make an encoder from each language's words and their (word, dimension) vectors.

        Examples
        --------
        >>> encoder = Encoder.from_vectors({"en": (["dog"], [[1, 0]]), "de": (["Hund"], [[1, 0]])})
        >>> encoder.embed(["hund", "katze"], "de").tolist()
        [[1.0, 0.0], [0.0, 0.0]]
        """
        encoder = cls.__new__(cls)
        encoder._source = _WordVectors(name, vectors)
        return encoder

    @classmethod
    def from_documents(cls) -> Self:
        """Make an encoder that takes each document's vector from its column ``embedding``.

        The vectors may come from any model that gives all the languages one space.
        """
        encoder = cls.__new__(cls)
        encoder._source = _DocumentVectors()
        return made_by(encoder, call_of("Encoder.from_documents"))

    @property
    def reads_documents(self) -> bool:
        """Whether it was made `from_documents`, and so has no vectors of words."""
        return isinstance(self._source, _DocumentVectors)

    @property
    def name(self) -> str:
        """The model's name or folder, or the names of the files of vectors."""
        return self._source.name

    @property
    def revision(self) -> str:
        """The hub's commit of the model, or else a digest of it. Word vectors have none."""
        return self._source.revision() if isinstance(self._source, Pretrained) else ""

    def embed(self, words: Iterable[str], lang: str) -> Vectors:
        """Return the (word, dimension) vectors of one language's words, zeros if one has none."""
        listed = list(words)
        if isinstance(words, str) or not all(isinstance(word, str) for word in listed):
            raise CrosstopicError(f"expected a list of words, not {words!r:.40}")
        return self._source.embed(listed, normalize_language(lang))

    def embed_vocabulary(self, corpus: Corpus) -> Vectors:
        """Return the (word, dimension) vectors of a corpus's vocabularies, end to end.

        A word is embedded by its commonest form. One that has no vector gets zeros.
        """
        languages = [lang for lang in corpus.languages if corpus.vocabulary[lang]]
        return np.concatenate([self._embed_language(corpus, lang) for lang in languages])

    def _embed_language(self, corpus: Corpus, lang: str) -> Vectors:
        source = self._source
        vectors = source.embed(corpus.vocabulary[lang], lang)
        if isinstance(source, _WordVectors) and not vectors.any(axis=1).all():
            # A table may hold another form or spelling of a word that it lacks as shown.
            words, rows = np.unique(corpus.lookup_terms(lang, source.words[lang]), True)
            missing = (words >= 0) & ~vectors[words].any(axis=1)
            vectors[words[missing]] = source.vectors[lang][rows[missing]]
            self._check_coverage(corpus, lang, vectors)
        return vectors

    def _check_coverage(self, corpus: Corpus, lang: str, vectors: Vectors) -> None:
        own = corpus.document_languages == corpus.languages.index(lang)
        tokens = corpus.word_ids[own.repeat(np.diff(corpus.document_offsets))]
        covered = np.take(vectors.any(axis=1), tokens)
        advice = "check that the files and their languages are in the same order"
        if not vectors.any():
            raise CrosstopicError(f"{self.name}: no word in {lang!r} has a vector; {advice}")
        if len(covered) and covered.mean() < _LOW_COVERAGE:
            message = f"only {covered.mean():.0%} of the tokens in {lang!r} have a vector"
            warn(f"{self.name}: {message}; {advice}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoder) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"<Encoder: {without_folders(self.name)}>"

    @property
    def _key(self) -> object:
        return self._source.key if isinstance(self._source, Pretrained) else self._source


@dataclass(frozen=True)
class _DocumentVectors:
    """Stands for the vectors that documents bring along."""

    name: str = "the documents' embeddings"

    def embed(self, words: Sequence[str], lang: str) -> Vectors:
        """Refuse."""
        raise CrosstopicError(
            f"this needs vectors of words, but {self.name} are of whole texts; give a pretrained "
            "encoder or aligned word vectors"
        )


class _WordVectors:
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
        folded = {caseless(word): row for row, word in backwards}
        rows = np.array([exact.get(word, folded.get(caseless(word), -1)) for word in words], int)
        return np.where(rows[:, None] >= 0, self.vectors[lang][rows], np.float32(0))
