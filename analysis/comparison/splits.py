"""Part documents by link: into training, reference and test sets, and into nested subsets."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.corpus.internal import (
    Documents,
    LeakageWarning,
    as_documents,
    contents_of,
    is_missing,
    normalize_language,
    overlap_of_documents,
    warn,
)

_PARTS = ("train", "reference", "test")
_ONE_HELD_OUT_IN = 5
_SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("reference", "dev", "valid", "validation"), "reference")


@dataclass(frozen=True, eq=False)
class Split:
    """Documents in standard form. The reference and test sets may be empty."""

    train: pd.DataFrame
    reference: pd.DataFrame
    test: pd.DataFrame
    note: str = ""  # what was done about test documents in the training set


def link_groups(frame: pd.DataFrame) -> NDArray[np.int64]:
    """Number the link groups, whatever the rows' order. An unlinked document is its own group."""
    # Links are stripped of spaces, so none equals one of these.
    keys = " " + frame["lang"].astype(object) + " " + frame["id"].astype(object)
    if "link" in frame:
        keys = frame["link"].astype(object).where(frame["link"].notna(), keys)
    return np.asarray(pd.factorize(keys, sort=True)[0], np.int64)


def linked(frame: pd.DataFrame, *languages: str) -> NDArray[np.bool_]:
    """Return which documents are in a group with all these languages, or else with any two."""
    groups = link_groups(frame)
    present = np.zeros(len(frame), np.int64)
    for lang in languages or frame["lang"].unique():
        present += np.isin(groups, groups[(frame["lang"] == lang).to_numpy(bool)])
    return present >= (len(languages) or 2)


def count_links(frame: pd.DataFrame, source: str, target: str) -> int:
    """Count the groups that have both languages, without blank documents."""
    frame = frame[_is_filled(frame)]
    both = frame[linked(frame, source, target)]
    return int(both["link"].nunique()) if len(both) else 0


def known_language(frame: pd.DataFrame, lang: str) -> str:
    """Return a language's code, or an error that lists the documents' languages."""
    code, languages = normalize_language(lang), list(frame["lang"].unique())
    if code not in languages:
        raise CrosstopicError(
            f"no training document is in {lang!r}; they are in {', '.join(languages)}"
        )
    return code


def given_split(
    documents: Documents | Corpus,
    reference: Documents | Corpus | None = None,
    test: Documents | Corpus | None = None,
) -> Split:
    """Follow the ``split`` column, if any. Separate documents replace the column's own."""
    frame = _in_standard_form(documents)
    names = _split_names(frame)
    if not (names == "train").any():
        raise CrosstopicError("there is no training document")
    if crossing := _shared_links(frame[names == "train"], frame[names != "train"]):
        warn(
            f"{len(crossing):,} links (such as {min(crossing)!r}) join training documents with "
            "held-out ones, which are therefore not scored",
            LeakageWarning,
            stacklevel=3,
        )
        kept = (names == "train") | ~frame["link"].isin(crossing).to_numpy(bool)
        frame, names = frame[kept], names[kept]
    train, own_reference, own_test = (frame[names == name] for name in _PARTS)
    if reference is not None:
        own_reference = _separate(reference, "reference")
        warn_of_repeats(own_reference, train, "reference")
    return Split(train, own_reference, own_test if test is None else _separate(test, "test"))


def carve(frame: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hold out a fifth of the link groups. Return the rest, and them."""
    held_out = _parts(frame, _ONE_HELD_OUT_IN, seed) == 0
    return frame[~held_out], frame[held_out]


def with_tests(split: Split, folds: int, seed: int) -> list[Split]:
    """Return the split with a test set or, for several folds, each fold's split in turn."""
    if folds == 1:
        if len(split.test):
            return [apart(split)]
        train, test = carve(split.train, seed)
        return [apart(Split(train, split.reference, test))]
    pool = as_documents(pd.concat([split.train, split.test]).assign(split="train"))
    parts = _parts(pool, folds, seed)
    return [
        apart(Split(pool[parts != at], split.reference, pool[parts == at])) for at in range(folds)
    ]


def keep_links(
    frame: pd.DataFrame, count: int, source: str, target: str, seed: int
) -> pd.DataFrame:
    """Keep so many of two languages' links. Other groups keep one language: the source, if there.

    With one seed, the links of a smaller count are among those of a larger one.
    """
    groups = link_groups(frame)
    filled = _is_filled(frame)
    candidates = np.unique(groups[filled][linked(frame[filled], source, target)])
    if count > len(candidates):
        raise CrosstopicError(
            f"links={count:,}, but the training documents have {len(candidates):,} "
            f"{source}-{target} links"
        )
    kept = np.isin(groups, np.random.default_rng([seed, 1]).permutation(candidates)[:count])
    languages = frame["lang"].astype(object)
    first = languages.groupby(groups).transform("first")
    staying = first.where(~languages.eq(source).groupby(groups).transform("any"), source)
    return frame[kept | (languages == staying).to_numpy(bool)]


def apart(split: Split) -> Split:
    """Leave no document in both the training and the test set.

    It leaves the test set, unless most of that would go: then its link leaves the training set.
    """
    found = overlap_of_documents(split.train, split.test)
    found.warn_of_namesakes("test")
    if not found.seen.any():
        return split
    train, test, groups = split.train, split.test, link_groups(split.train)
    if 2 * found.seen.sum() <= len(test):
        test, note = test[~found.seen], f"{found.describe('test')}, so they are not scored"
    else:
        train = train[~np.isin(groups, groups[found.trained])]
        note = f"{found.describe('test')}, so they are taken out of it"
    if not _is_filled(train).any():
        raise CrosstopicError(
            f"{found.describe('test')}, and it has no others; give test documents of their own, or "
            "none to have some held out"
        )
    warn(note, LeakageWarning, stacklevel=3)
    return Split(train, split.reference, test, f"{note}.")


def warn_of_repeats(
    held_out: pd.DataFrame, seen: pd.DataFrame, name: str, where: str = "the training set"
) -> str:
    """Warn if more than a few held-out documents are some that a model sees, and return that."""
    if note := overlap_of_documents(seen, held_out).flattery(name, where):
        warn(note, LeakageWarning, stacklevel=3)
    return note and f"{note}."


def _parts(frame: pd.DataFrame, count: int, seed: int) -> NDArray[np.int64]:
    """Deal link groups into parts, so that each gets its share of the links and the languages."""
    groups = link_groups(frame)
    if (size := groups.max() + 1) < count:
        raise CrosstopicError(f"{size} link groups are too few to split into {count} parts")
    bits = pd.Series(2.0 ** pd.factorize(frame["lang"], sort=True)[0])
    kinds = bits.groupby(groups).sum().to_numpy()
    order = np.lexsort((np.random.default_rng([seed, 0]).random(size), kinds))
    return np.asarray((np.argsort(order) + 1) % count)[groups]


def _separate(documents: Documents | Corpus, name: str) -> pd.DataFrame:
    """Return held-out documents of their own file, whose links and ids may be numbered afresh."""
    frame = _in_standard_form(documents)
    if len(frame) == 0:
        raise CrosstopicError(f"there is no {name} document")
    return frame


def _is_filled(frame: pd.DataFrame) -> NDArray[np.bool_]:
    return np.array([bool(text.strip()) for text in contents_of(frame)], bool)


def _split_names(frame: pd.DataFrame) -> NDArray[np.str_]:
    if "split" not in frame:
        return np.full(len(frame), "train")
    names = []
    for row, value in enumerate(frame["split"].tolist()):
        name = "" if is_missing(value) else str(value).strip().lower()
        if name and name not in _SPLIT_NAMES:
            raise CrosstopicError(
                f"row {row}: the split {value!r:.40} is not 'train', 'reference' or 'test'"
            )
        names.append(_SPLIT_NAMES.get(name, "train"))
    return np.array(names, str)


def _shared_links(first: pd.DataFrame, second: pd.DataFrame) -> set[str]:
    if "link" not in first:
        return set()
    return set(first["link"].dropna()) & set(second["link"].dropna())


def _in_standard_form(documents: Documents | Corpus) -> pd.DataFrame:
    return as_documents(documents.documents if isinstance(documents, Corpus) else documents)
