"""The corpus: documents in several languages, as word ids."""

import functools
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crosstopic.corpus.arrays import offsets_of, set_aside
from crosstopic.corpus.documents.columns import text_column
from crosstopic.corpus.documents.embeddings import EMBEDDING, are_embeddings, embedding_matrix
from crosstopic.corpus.documents.frame import Documents, as_documents
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import language_among
from crosstopic.corpus.options import Stem, TextOptions, Tokenizer, by_language, takes
from crosstopic.corpus.provenance.calls import call_of, made_by, source_of
from crosstopic.corpus.text.stop_words import has_wildcard, wildcard_pattern
from crosstopic.corpus.text.vocabulary import Vocabulary, vocabulary_of
from crosstopic.corpus.tokens import saved_form
from crosstopic.corpus.tokens.counts import tokens_of_counts
from crosstopic.corpus.tokens.extension import joined_documents, learn_more
from crosstopic.corpus.tokens.summary import describe_preprocessing, removed_table
from crosstopic.corpus.tokens.word_ids import (
    TokenIds,
    checked_responses,
    checked_tokens,
    encode,
    language_positions,
    learn,
    link_groups,
)
from crosstopic.corpus.tokens.words import split_documents, written_words

_Scalar = TypeVar("_Scalar", bound=np.generic)

# From pandas 3 on, writing to a shallow copy never reaches the original.
_COPY_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


@takes(TextOptions)
class Corpus:
    """Documents in any number of languages, preprocessed for topic models. Immutable.

    Text is cleaned, split into words, lower-cased, cleared of stop words and stemmed.
    ``tokens`` are taken as given; only ``min_df`` and ``max_df`` apply to them. Every option
    also takes a mapping by language, in which a language left out keeps the default.

    Parameters
    ----------
    documents
        A DataFrame, such as pandas', Polars' or an Arrow table, or an iterable of mappings. It has
        ``lang`` and either ``text`` or ``tokens``, and optionally ``id``, ``link``, ``response``
        and any other columns.

    Other Parameters
    ----------------
    {options}

    Attributes
    ----------
    languages : tuple of str
        In order of first appearance.
    vocabulary : mapping of str to tuple of str
        Each language's words, whose positions are the word ids. A word stands for all forms
        with its stem, and is the commonest of them.
    word_ids : (token,) int32 array
        Each token's id within its own language, in input order.
    document_offsets : (document + 1,) int64 array
        Document ``d`` holds the tokens from ``document_offsets[d]`` to ``document_offsets[d + 1]``.
    document_languages : (document,) int32 array
        Positions in ``languages``.
    document_groups : (document,) int32 array
        Link groups, numbered by first appearance. A document without a link is its own group.
    responses : (document,) float64 array
        NaN where a document has none.
    unknown_counts : (document,) int64 array
        How many tokens `encode` left out because the vocabulary lacks them.

    Examples
    --------
    >>> corpus = Corpus([{"lang": "en", "text": "The dogs saw a dog."}])
    >>> corpus.vocabulary["en"]
    ('dog', 'saw')
    """

    languages: tuple[str, ...]
    vocabulary: Mapping[str, tuple[str, ...]]
    word_ids: NDArray[np.int32]
    document_offsets: NDArray[np.int64]
    document_languages: NDArray[np.int32]
    document_groups: NDArray[np.int32]
    responses: NDArray[np.float64]
    unknown_counts: NDArray[np.int64]
    # The frame has neither text nor tokens where the word ids say all there is to say.
    _frame: pd.DataFrame
    _vocabularies: dict[str, Vocabulary]

    def __init__(self, documents: Documents, **options: Any) -> None:
        frame = as_documents(documents.documents if isinstance(documents, Corpus) else documents)
        if len(frame) == 0:
            raise CrosstopicError("the corpus has no tokens, as there are no documents")
        own = by_language(options, frame["lang"].unique())
        self._fill(frame, *learn(split_documents(frame, own), own))
        made_by(self, call_of("Corpus", source_of("documents", documents), **options))

    @classmethod
    def from_counts(
        cls,
        counts: Mapping[str, Any],
        vocabularies: Mapping[str, Iterable[str] | Mapping[str, int]],
        documents: Documents | None = None,
    ) -> Self:
        """Make a corpus from count matrices.

        Parameters
        ----------
        counts
            For each language, a dense or SciPy sparse (document, word) matrix of whole numbers.
        vocabularies
            For each language, the words of the columns, or a mapping from word to column. They
            become the vocabulary as they are, so word ids are column numbers.
        documents
            ``lang`` and any of ``id``, ``link``, ``response`` and other columns. A language's
            rows describe its matrix's rows, in order. By default no document has a link.
        """
        corpus = cls._assemble(*tokens_of_counts(counts, vocabularies, documents))
        if "text" not in corpus._frame:
            return corpus
        # Text alone would pass for the source of the word ids.
        return cls._assemble(corpus._with_token_lists(), corpus._vocabularies, corpus._tokens())

    @property
    def documents(self) -> pd.DataFrame:
        """The documents in standard form, one row each, with all their columns."""
        return self._documents.copy(deep=not _COPY_ON_WRITE)

    @property
    def num_tokens(self) -> int:
        """The number of tokens in all documents."""
        return len(self.word_ids)

    @property
    def removed(self) -> pd.DataFrame:
        """What cleaning took out of the text that the vocabulary was learned from.

        A row for each language counts ``tags``, ``entities``, ``addresses``, ``mentions`` and
        ``line-end hyphens``.
        """
        return removed_table(self._vocabularies)

    @property
    def preprocessing(self) -> dict[str, str]:
        """The options and what was removed, in words: the lines that a fit's summary shows."""
        return describe_preprocessing(self._vocabularies)

    @functools.cached_property
    def fingerprint(self) -> str:
        """A SHA-256 digest of all that can affect a fit, the same in every process."""
        arrays = (
            self.word_ids,
            self.document_offsets,
            self.document_languages,
            self.document_groups,
            np.nan_to_num(self.responses, nan=np.inf),  # NaN has many bit patterns.
        )
        vocabularies = [
            saved_form.describe_vocabulary(each) for each in self._vocabularies.values()
        ]
        digest = hashlib.sha256(json.dumps([vocabularies, len(self), self.num_tokens]).encode())
        for values in arrays:
            digest.update(values.data)
        return digest.hexdigest()

    def tokens(self) -> pd.DataFrame:
        """Return each token's ``document`` (a row number), ``lang`` and ``word``.

        The rows are in input order, which is the order of every per-token array.
        """
        rows = np.repeat(np.arange(len(self)), np.diff(self.document_offsets))
        words = text_column(self._all_words())
        return pd.DataFrame(
            {
                "document": rows,
                "lang": self._frame["lang"].take(rows).reset_index(drop=True),
                "word": words.take(self._global_ids()).reset_index(drop=True),
            }
        )

    def encode(self, documents: "Documents | Corpus") -> Self:
        """Return unseen documents as a corpus with this one's pipelines and vocabulary.

        Words that the vocabulary lacks are left out, and counted in ``unknown_counts``. Ids may
        repeat, and a response that is no number counts as unrated.
        """
        rows = documents.documents if isinstance(documents, Corpus) else documents
        frame = as_documents(rows, lenient=True)
        languages = [language_among(lang, self.languages) for lang in frame["lang"]]
        frame["lang"] = text_column(languages)
        return self._assemble(frame, self._vocabularies, encode(frame, self._vocabularies))

    def with_tokens(
        self, word_ids: ArrayLike, document_offsets: ArrayLike, responses: ArrayLike | None = None
    ) -> Self:
        """Return the same documents and vocabulary with other tokens, and without the text.

        Parameters
        ----------
        word_ids : (token,) integer array
        document_offsets : (document + 1,) integer array
        responses : (document,) array, optional
            New responses, with NaN for none. By default the documents keep theirs.
        """
        frame = self._frame.drop(columns=["text", "tokens"], errors="ignore")
        if responses is not None:
            frame["response"] = checked_responses(responses, len(self))
        unknown_counts = np.zeros(len(self), np.int64)
        tokens = checked_tokens(
            frame, self._vocabularies, word_ids, document_offsets, unknown_counts
        )
        return self._assemble(frame, self._vocabularies, tokens)

    def lookup(self, lang: str, words: Iterable[str]) -> NDArray[np.int32]:
        """Return the ids of words, or -1 where the vocabulary lacks one.

        A word matches the vocabulary's own spelling first, and then goes through the pipeline.
        """
        vocabulary, entries = vocabulary_of(self._vocabularies, lang), _as_words(words)
        ids = vocabulary.find_shown(entries)
        missing = np.flatnonzero(ids < 0).tolist()
        ids[missing] = vocabulary.find_entries([entries[position] for position in missing])
        return ids

    def lookup_terms(self, lang: str, terms: Iterable[str]) -> NDArray[np.int32]:
        """Return the ids of a lexicon's entries, which go through the pipeline exactly once.

        A stop word, an unknown word and several words that are no phrase of the corpus give -1.
        """
        return vocabulary_of(self._vocabularies, lang).find_entries(_as_words(terms))

    def _matches(self, lang: str, entries: Sequence[str]) -> list[list[int]]:
        """Return the ids of each entry: one or none, or with a wildcard all that it matches."""
        found = [[word] if word >= 0 else [] for word in self.lookup(lang, entries).tolist()]
        if not any(map(has_wildcard, entries)):
            return found
        vocabulary = vocabulary_of(self._vocabularies, lang)
        rules = replace(vocabulary.pipeline, splitting="builtin")  # Tokens too match in any case.
        forms = written_words(self._frame, vocabulary)
        spelled = dict(zip(forms, map(rules.fold, rules.normalize(list(forms))), strict=True))
        for position, entry in enumerate(entries):
            if has_wildcard(entry):
                pattern = wildcard_pattern([rules.fold(rules.normalize([entry])[0])])
                found[position] = [
                    forms[form] for form in forms if pattern.fullmatch(spelled[form])
                ]
        return found

    def _with_columns(self, columns: Mapping[str, Any]) -> Self:
        """Return the same corpus with other values, already in standard form, in some columns."""
        return self._assemble(self._frame.assign(**columns), self._vocabularies, self._tokens())

    def _extended(self, documents: "Documents | Corpus", options: Mapping[str, Any]) -> Self:
        """Return this corpus with more documents. The ``options`` are for any new language."""
        rows = documents.documents if isinstance(documents, Corpus) else documents
        frame = joined_documents(self._frame, rows)
        has_text = "text" in self._frame or "tokens" in self._frame
        learned = learn_more(self._vocabularies, frame, self._tokens(), has_text, options)
        if not has_text:
            frame = frame.drop(columns=["text", "tokens"], errors="ignore")
        return self._assemble(frame, *learned)

    def _without_links(self, chosen: NDArray[np.bool_]) -> Self:
        """Return the same corpus, in which the ``chosen`` documents are linked to no other."""
        if not chosen.any():
            return self
        return self._with_columns({"link": self._frame["link"].mask(chosen)})

    def _to_state(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the whole corpus as JSON data and flat numeric arrays, for `_from_state`.

        Your own ``tokenizer`` and ``stem`` functions are not stored. Columns keep their types.
        In a column of Python objects, None, booleans, numbers, strings, dates, times, lists,
        tuples, sets and dicts stay what they are, arrays become lists, and the rest becomes text.
        """
        return saved_form.to_state(self._frame, self._vocabularies, self._tokens())

    @classmethod
    def _from_state(
        cls,
        meta: Mapping[str, Any],
        arrays: Mapping[str, NDArray[Any]],
        *,
        tokenizer: Tokenizer | Mapping[str, Tokenizer | None] | None = None,
        stem: Callable[[str], str] | Mapping[str, Stem] | None = None,
    ) -> Self:
        """Rebuild a corpus from `_to_state`, checking every index.

        ``tokenizer`` and ``stem`` hand back your own functions, which raw text needs.
        """
        return cls._assemble(*saved_form.from_state(meta, arrays, tokenizer, stem))

    def __len__(self) -> int:
        return len(self._frame)

    def __repr__(self) -> str:
        sizes = np.bincount(self.document_languages, minlength=len(self.languages))
        languages = "; ".join(
            f"{lang}: {size:,} documents, {len(self.vocabulary[lang]):,} words"
            for lang, size in zip(self.languages, sizes, strict=True)
        )
        filled = np.diff(self.document_offsets) + self.unknown_counts > 0
        linked = np.count_nonzero(np.bincount(self.document_groups, filled) > 1)
        return f"<Corpus of {self.num_tokens:,} tokens, {linked:,} linked groups; {languages}>"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Corpus is immutable, so {name} cannot be set")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a Corpus is immutable, so {name} cannot be deleted")

    def __reduce__(self) -> tuple[Any, ...]:
        return self._assemble, (self._frame, self._vocabularies, self._tokens())

    @classmethod
    def _assemble(
        cls, frame: pd.DataFrame, vocabularies: dict[str, Vocabulary], tokens: TokenIds
    ) -> Self:
        corpus = cls.__new__(cls)
        corpus._fill(frame, vocabularies, tokens)
        return corpus

    def _fill(
        self, frame: pd.DataFrame, vocabularies: dict[str, Vocabulary], tokens: TokenIds
    ) -> None:
        responses = frame["response"] if "response" in frame else np.full(len(frame), np.nan)
        vars(self).update(
            _frame=frame,
            _vocabularies=vocabularies,
            languages=tuple(vocabularies),
            vocabulary=MappingProxyType({lang: each.words for lang, each in vocabularies.items()}),
            word_ids=_frozen(set_aside(tokens.word_ids)),
            document_offsets=_frozen(tokens.document_offsets),
            document_languages=_frozen(language_positions(frame, vocabularies)),
            document_groups=_frozen(link_groups(frame)),
            responses=_frozen(np.array(responses, np.float64)),
            unknown_counts=_frozen(tokens.unknown_counts),
        )

    @functools.cached_property
    def _documents(self) -> pd.DataFrame:
        if "text" in self._frame or "tokens" in self._frame:
            return self._frame
        return self._with_token_lists()

    def _with_token_lists(self) -> pd.DataFrame:
        words = np.array(self._all_words(), object)[self._global_ids()]
        bounds = itertools.pairwise(self.document_offsets.tolist())
        tokens = pd.Series([words[start:stop].tolist() for start, stop in bounds], dtype=object)
        return self._frame.assign(tokens=tokens)

    def _tokens(self) -> TokenIds:
        return TokenIds(self.word_ids, self.document_offsets, self.unknown_counts)

    def _all_words(self) -> list[str | None]:
        return [word for words in self.vocabulary.values() for word in words]

    def _global_ids(self) -> NDArray[np.int64]:
        """Return each token's position among the words of all languages."""
        starts = offsets_of([len(words) for words in self.vocabulary.values()])
        lengths = np.diff(self.document_offsets)
        return np.repeat(starts[self.document_languages], lengths) + self.word_ids


def metadata_of(corpus: Corpus) -> pd.DataFrame:
    """Return the documents without their text, their vectors, or tokens to be spelled out."""
    vectors = [EMBEDDING] * are_embeddings(corpus._frame.get(EMBEDDING))
    return corpus._frame.drop(columns=["text", "tokens", *vectors], errors="ignore")


def embeddings_of(corpus: Corpus) -> NDArray[np.float32] | None:
    """Return the documents' own (document, dimension) vectors, zeros for a blank, if any."""
    return embedding_matrix(corpus._frame)


def vocabularies_of(corpus: Corpus) -> Mapping[str, Vocabulary]:
    """Return each language's stems, pipeline and options."""
    return corpus._vocabularies


def word_forms(corpus: Corpus, lang: str, num_documents: int) -> dict[str, int]:
    """Return the id of each form that a word has in a language's first documents."""
    rows = np.flatnonzero(corpus.document_languages == corpus.languages.index(lang))
    return written_words(corpus._frame.iloc[rows[:num_documents]], corpus._vocabularies[lang])


def _frozen(values: NDArray[_Scalar]) -> NDArray[_Scalar]:
    values.flags.writeable = False
    return values


def _as_words(words: Iterable[str]) -> Sequence[str]:
    if isinstance(words, str):
        raise CrosstopicError(f"expected a list of words, not the string {words!r:.40}")
    entries = list(words)
    for word in entries:
        if not isinstance(word, str):
            raise CrosstopicError(f"the word {word!r:.40} is not a string")
    return entries
