"""Add documents to a corpus. Its words keep their ids, and new words and languages follow them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.documents.columns import text_column
from crosstopic.corpus.documents.frame import Documents, as_documents
from crosstopic.corpus.documents.links import reused_links
from crosstopic.corpus.errors import CrosstopicError
from crosstopic.corpus.languages import language_among
from crosstopic.corpus.options import by_language
from crosstopic.corpus.text.pipeline import has_snowball
from crosstopic.corpus.text.vocabulary import (
    DROPPED,
    UNKNOWN,
    Vocabulary,
    as_count,
    learn_vocabulary,
)
from crosstopic.corpus.tokens.word_ids import Part, TokenIds, learn, merge
from crosstopic.corpus.tokens.words import UnseenWords, split_documents, split_unseen


def joined_documents(old: pd.DataFrame, documents: Documents) -> pd.DataFrame:
    """Return the old documents and then the new ones, in standard form."""
    new, known = as_documents(documents), list(old["lang"].unique())
    if len(new) == 0:
        raise CrosstopicError("there are no documents to add")
    # Ids that were made up for the new documents would repeat the old ones.
    if (new["id"] == new["lang"] + "-" + new.groupby("lang").cumcount().astype(str)).all():
        new["id"] = None
    new["lang"] = text_column([language_among(lang, known) for lang in new["lang"]])
    frame = pd.concat([old, new], ignore_index=True)
    for name, column in old.select_dtypes("category").items():  # whose order is that of levels
        levels = dict.fromkeys([*column.cat.categories, *frame[name].dropna().unique()])
        frame[name] = pd.Categorical(frame[name], list(levels), column.cat.ordered)

    def where(row: int) -> str:
        return f"row {row} of the fit" if row < len(old) else f"new row {row - len(old)}"

    frame = as_documents(frame, where=where)
    if links := reused_links(frame, (np.arange(len(frame)) >= len(old)).astype(np.int64)):
        raise CrosstopicError(
            f"the new documents count their links afresh, so {links[0]!r} and others would tie "
            "them to unrelated documents of the fit; make the links differ, as with a prefix"
        )
    return frame


def learn_more(
    vocabularies: Mapping[str, Vocabulary],
    frame: pd.DataFrame,
    tokens: TokenIds,
    has_text: bool,
    options: Mapping[str, Any],
) -> tuple[dict[str, Vocabulary], TokenIds]:
    """Add the words that pass ``min_df`` and ``max_df`` and any new language's, and encode.

    ``tokens`` are the old rows'. They stay as they are if there is no text to find more words in.
    """
    extended, is_known = dict(vocabularies), frame["lang"].isin(list(vocabularies)).to_numpy()
    rows, parts, num_old = np.flatnonzero(is_known), [], len(tokens.unknown_counts)
    if not has_text:
        first, rows = np.split(rows, [num_old])
        parts.append(Part(first, np.diff(tokens.document_offsets), tokens.word_ids))
    for part in split_unseen(frame.iloc[rows], vocabularies):
        if part.numbered.distinct:
            size, is_old = int((frame["lang"] == part.lang).sum()), rows[part.rows] < num_old
            extended[part.lang], ids = _with_new_words(extended[part.lang], part, size, is_old)
            parts.append(Part(rows[part.rows], part.numbered.lengths, ids[part.numbered.codes]))
    if len(rows := np.flatnonzero(~is_known)):
        rest = frame.iloc[rows]
        own = by_language(_options_of(vocabularies) | dict(options), rest["lang"].unique())
        added, tokens = learn(split_documents(rest, own), own)
        extended |= added
        parts.append(Part(rows, np.diff(tokens.document_offsets), tokens.word_ids))
    elif options:
        raise CrosstopicError(
            f"{next(iter(options))} applies only to a new language; the others keep their rules"
        )
    return extended, merge(parts, len(frame))


def _with_new_words(
    old: Vocabulary, part: UnseenWords, num_documents: int, is_old: NDArray[np.bool_]
) -> tuple[Vocabulary, NDArray[np.int32]]:
    """Return the longer vocabulary, and the id of each of the part's distinct words or DROPPED."""
    if part.from_text == (is_given := old.pipeline.splitting == "given"):
        raise CrosstopicError(
            f"the fit's documents in {part.lang!r} came as {'tokens' if is_given else 'text'}; "
            "give the new ones in the same way, so that their words are made alike"
        )
    # As a count and as a share, neither is laxer for a part of the language's documents.
    fewest = int(np.ceil(as_count(old.record.get("min_df", 1), num_documents)))
    share = min(as_count(old.record.get("max_df", 1.0), num_documents) / num_documents, 1.0)
    found, ids = learn_vocabulary(old.pipeline, part.numbered, fewest, share)
    is_new = (part.ids == UNKNOWN) & (ids >= 0)
    if "min_df" not in old.record:  # as in the first fits; then what was dropped stays so
        is_new &= ~np.isin(ids, ids[part.numbered.codes[is_old[part.numbered.documents()]]])
    new, places = np.unique(ids[is_new], return_inverse=True)
    ids = np.where(part.ids >= 0, part.ids, DROPPED)
    ids[is_new] = len(old.words) + places
    words, terms = ([each[at] for at in new] for each in (found.words, found.terms))
    return replace(old, words=(*old.words, *words), terms=(*old.terms, *terms)), ids


def _options_of(vocabularies: Mapping[str, Vocabulary]) -> dict[str, Any]:
    """Return those of the first language's options that can apply to any other."""
    first = next(iter(vocabularies.values()))
    pipeline, record = first.pipeline, first.record
    options = {name: record[name] for name in ("min_df", "max_df") if name in record}
    if pipeline.splitting == "given":
        return options
    return options | {
        "stem": pipeline.stemming != "none" or not has_snowball(pipeline.lang),
        "stop_words": None if record.get("stop_words") == "none" else "default",
        "phrases": record.get("phrases") is True,
        "markup": pipeline.markup,
    }
