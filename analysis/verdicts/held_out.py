"""The unseen documents that a verdict is given, in the fit's vocabulary."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crosstopic.analysis.measures.inputs import document_key, rows_in
from crosstopic.analysis.notes import Notes
from crosstopic.corpus import Corpus
from crosstopic.corpus.internal import Documents, as_documents, overlap, unseen_part
from crosstopic.models.internal import document_lengths


@dataclass(frozen=True, eq=False)
class HeldOut:
    """``test`` has only documents that were not trained on, and ``both`` has all that were given.

    In the ``unread`` languages the fit does not know most of their words.
    """

    reference: Corpus | None
    test: Corpus | None
    both: Corpus | None
    unread: frozenset[str]


def held_out(
    corpus: Corpus,
    reference: Documents | Corpus | None,
    test: Documents | Corpus | None,
    notes: Notes,
) -> HeldOut:
    """Preprocess documents once for all measures, and note what is wrong with them."""
    given = {"reference": reference, "test": test}
    parts = {
        name: _encoded(corpus, own, name, notes) for name, own in given.items() if own is not None
    }
    unread = frozenset(lang for name, own in parts.items() for lang in _unread(own, name, notes))
    if "reference" in parts and (note := overlap(corpus, parts["reference"]).flattery("reference")):
        notes.add("topics", note)
    unseen, note = unseen_part(corpus, parts["test"]) if "test" in parts else (None, "")
    if note:
        notes.add("transfer" if len(corpus.languages) > 1 else "about", note)
    return HeldOut(parts.get("reference"), unseen, _joined(corpus, list(parts.values())), unread)


def _encoded(corpus: Corpus, documents: Documents | Corpus, name: str, notes: Notes) -> Corpus:
    rows = documents.documents if isinstance(documents, Corpus) else documents
    frame = as_documents(rows, lenient=True)
    known = frame["lang"].isin(corpus.languages)
    if not known.all():
        others = ", ".join(frame["lang"][~known].unique())
        left_out = f"{(~known).sum():,} {name} documents were left out: the fit has no {others}"
        notes.add("about", left_out)
    return corpus.encode(frame[known])


def _unread(documents: Corpus, name: str, notes: Notes) -> list[str]:
    languages = []
    for lang in documents.languages:
        own = rows_in(documents, lang)
        unknown, kept = documents.unknown_counts[own].sum(), document_lengths(documents)[own].sum()
        if unknown > kept:
            languages.append(lang)
            notes.add(
                "transfer",
                f"The fit does not know {unknown / (unknown + kept):.0%} of the {lang} tokens in "
                f"the {name} documents; check that they were prepared like its own",
            )
    return languages


def _joined(corpus: Corpus, parts: list[Corpus]) -> Corpus | None:
    """Put sets of documents together. An equal link ties nothing, and a repeated group is one."""
    if len(parts) < 2:
        return parts[0] if parts else None
    frames, seen = [], set[frozenset[tuple[int, bytes]]]()
    for position, part in enumerate(parts):
        groups, texts = part.document_groups.astype(np.int64), defaultdict(set)
        for row, group in enumerate(groups.tolist()):
            texts[group].add(document_key(part, row))
        new = [frozenset(texts[group]) not in seen for group in groups.tolist()]
        seen.update(map(frozenset, texts.values()))
        frames.append(part.documents.assign(link=len(parts) * groups + position).loc[new])
    return corpus.encode(pd.concat(frames, ignore_index=True))
