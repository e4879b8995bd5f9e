"""Which held-out documents a model was trained on, by their text or by their id."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus.copies import (
    FEWEST_WORDS,
    RUN_LENGTH,
    Hashes,
    Rows,
    mixed,
    originals,
    word_runs,
)
from crosstopic.corpus.corpus import Corpus
from crosstopic.corpus.documents.columns import contents_of
from crosstopic.corpus.errors import CrosstopicError, LeakageWarning, warn

Mask = NDArray[np.bool_]

_FEW_REPEATS = 0.05
_FEWEST_RUNS = 3
_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s!-/:-@[-`{{-~{_UNSPACED}]+")
_NUMBERED = re.compile(r"(\D*)0*(\d+)'*")


class Overlap(NamedTuple):
    """What training documents and held-out ones have in common."""

    trained: Mask  # (training document,) which are among the held-out ones
    seen: Mask  # (held-out document,) which were trained on
    namesakes: Mask  # (held-out document,) which share nothing but an id that is no mere count

    def describe(self, name: str, where: str = "the training set") -> str:
        """Count the documents that were seen, in words."""
        return f"{self.seen.sum():,} of {len(self.seen):,} {name} documents are in {where} too"

    def flattery(self, name: str, where: str = "the training set") -> str:
        """Say so if more than a few documents were seen, and are used all the same."""
        is_many = self.seen.sum() > _FEW_REPEATS * len(self.seen)
        return f"{self.describe(name, where)}, which flatters the scores" if is_many else ""

    def warn_of_namesakes(self, name: str) -> None:
        """Say that some documents may have been trained on, in another wording."""
        if count := self.namesakes.sum():
            warn(
                f"{count:,} {name} documents have the id of a training document but other words; "
                "if they are the same documents, their scores are not held out",
                LeakageWarning,
                stacklevel=3,
            )


def overlap(training: Corpus, held_out: Corpus) -> Overlap:
    """Find the training documents among others that are encoded in the same vocabulary.

    Two documents of a language are one if they have the same words in any order, if they are near
    copies, or if they have the same id and half of the shorter one's runs of four words. A very
    short text needs the same id too, unless most of its language's documents are copies.
    """
    own_ids, ids = _id_hashes(training), _id_hashes(held_out)
    own_bags, bags = _bag_hashes(training), _bag_hashes(held_out)
    lengths, languages = np.diff(held_out.document_offsets), held_out.document_languages
    copies, named = np.isin(bags, own_bags) & (lengths > 0), np.isin(ids, own_ids)
    most = 2 * np.bincount(languages, copies) > np.bincount(languages, lengths > 0)
    is_long = lengths >= np.maximum(FEWEST_WORDS, held_out.unknown_counts)
    copies &= is_long | most[languages] | np.isin(bags + ids, own_bags + own_ids)
    edited = _edited(training, own_ids, held_out, ids, named & ~copies)
    own_firsts, firsts = np.split(originals(training, held_out), [len(training)])
    seen = copies | edited | (firsts < len(training))
    namesakes = named & ~seen & (lengths > 0)
    if namesakes.any() and _are_counted(training) and _are_counted(held_out):
        namesakes[:] = False
    trained = np.isin(own_bags, bags[copies]) | np.isin(own_ids, ids[edited])
    return Overlap(trained | np.isin(own_firsts, firsts), seen, namesakes)


def overlap_of_documents(training: pd.DataFrame, held_out: pd.DataFrame) -> Overlap:
    """Return the `overlap` of documents in standard form, whatever their preprocessing will be."""
    own, others = _plain(training), _plain(held_out)
    known = others["lang"].isin(own["lang"]).to_numpy(bool)
    seen, namesakes = np.zeros((2, len(others)), bool)
    if not known.any() or not any(own["tokens"]):
        return Overlap(np.zeros(len(own), bool), seen, namesakes)
    corpus = Corpus(own)
    trained, seen[known], namesakes[known] = overlap(corpus, corpus.encode(others[known]))
    return Overlap(trained, seen, namesakes)


def only_unseen(training: Corpus, given: Corpus, what: str) -> Corpus:
    """Return the encoded documents that were not trained on, and refuse if there is none."""
    found = overlap(training, given)
    found.warn_of_namesakes("given")
    if not found.seen.any():
        return given
    if not np.diff(given.document_offsets)[~found.seen].any():
        raise CrosstopicError(
            f"{found.describe('given')}, and {what} needs documents that the fit has not seen"
        )
    message = f"{found.describe('given')}, so {what} leaves them out"
    warn(message, LeakageWarning)
    return training.encode(given.documents[~found.seen])


def unseen_part(training: Corpus, test: Corpus) -> tuple[Corpus | None, str]:
    """Return the encoded test documents that were not trained on, and a note if some were."""
    found = overlap(training, test)
    found.warn_of_namesakes("test")
    if not found.seen.any():
        return test, ""
    is_any_left = np.diff(test.document_offsets)[~found.seen].any()
    note = f"{found.describe('test')}, so {'they are not' if is_any_left else 'none is'} scored"
    warn(note, LeakageWarning, stacklevel=3)
    return training.encode(test.documents[~found.seen]) if is_any_left else None, note


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    tokens = [_WORD.findall(text.casefold()) for text in contents_of(frame)]
    return frame[["id", "lang"]].assign(tokens=pd.Series(tokens, frame.index, object))


def _id_hashes(documents: Corpus) -> Hashes:
    ids = np.array([key.encode(errors="replace") for key in documents._frame["id"]], object)
    return mixed(pd.util.hash_array(ids, categorize=False) + mixed(documents.document_languages))


def _bag_hashes(documents: Corpus) -> Hashes:
    sums = np.zeros(documents.num_tokens + 1, np.uint64)
    np.cumsum(mixed(documents.word_ids), out=sums[1:])
    bags = np.diff(sums[documents.document_offsets])
    return mixed(mixed(bags) + documents.document_languages.astype(np.uint64))


def _edited(training: Corpus, own_ids: Hashes, held_out: Corpus, ids: Hashes, rows: Mask) -> Mask:
    """Tell which of some held-out documents are a version of the training one with their id."""
    if not rows.any():
        return rows
    own_runs, _ = _runs(training, own_ids, np.isin(own_ids, ids[rows]))
    runs, owners = _runs(held_out, ids, rows)
    shared = np.bincount(owners, pd.Series(runs).isin(own_runs), len(ids))
    own_lengths = pd.Series(np.diff(training.document_offsets)).groupby(own_ids).max()
    shorter = np.fmin(np.diff(held_out.document_offsets), own_lengths.reindex(ids).to_numpy())
    return np.asarray((shared >= _FEWEST_RUNS) & (2 * shared >= shorter - RUN_LENGTH + 1))


def _runs(documents: Corpus, ids: Hashes, rows: Mask) -> tuple[Hashes, Rows]:
    """Hash each run of words with its document's id. Return the hashes, and the documents' rows."""
    lengths = np.diff(documents.document_offsets)
    words = mixed(documents.word_ids[np.repeat(rows, lengths)])
    runs, owners = word_runs(words, np.repeat(np.flatnonzero(rows), lengths[rows]))
    return runs + ids[owners], owners


def _are_counted(documents: Corpus) -> bool:
    """Tell whether ids only count a file's rows, from its start or as we make them up."""
    frame = documents._frame
    matches = [_NUMBERED.fullmatch(key) for key in frame["id"]]
    return any(
        match and (match[2] in ("0", "1") or match[1] == f"{lang}-")
        for match, lang in zip(matches, frame["lang"], strict=True)
    )
