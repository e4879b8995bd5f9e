"""One language's counts, set against those of all languages."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosstopic.corpus.internal import paged, release
from crosstopic.inference.structure.counts import Counts, Tallies, word_counts
from crosstopic.inference.structure.model import Floats
from crosstopic.inference.structure.pairing.kernels import SMALL, Rows, add_pairings
from crosstopic.inference.structure.run import Chain
from crosstopic.models.internal import Indices


@dataclass(frozen=True, eq=False)
class Side:
    """The tokens of one language in a chain. Factors score their renumberings.

    In a (topic, topic) table of scores, entry (j, k) is what a term of the log joint gains if this
    language's topic j is given the number k. A constant may be added to any row.
    """

    chain: Chain
    tallies: Tallies
    language: int

    @property
    def tokens(self) -> NDArray[np.bool_]:
        """(token,) which are its own, in the corpus's order."""
        tokens = self.tallies.layout.tokens
        return np.repeat(tokens.document_languages == self.language, tokens.lengths)

    @cached_property
    def documents(self) -> Indices:
        """Its documents, numbered as in the schedule."""
        return np.flatnonzero(self.tallies.schedule.text.document_languages == self.language)

    @cached_property
    def cells(self) -> Indices:
        """Its cells."""
        return np.unique(self.tallies.schedule.document_cells[self.documents])

    @cached_property
    def groups(self) -> Indices:
        """(cell,) the group of each of its cells."""
        schedule = self.tallies.schedule
        return np.asarray(schedule.document_groups[schedule.cell_documents[self.cells]])

    @cached_property
    def words(self) -> Counts:
        """Its counts in each row of the forest."""
        return word_counts(self.tallies.layout, self.chain, np.flatnonzero(self.tokens))

    def is_changed_by(self, numbers: Indices) -> bool:
        """Tell whether any of its tokens has a topic that is given another number."""
        is_moved = (numbers != np.arange(len(numbers)))[self.chain.topics]
        release(self.chain.topics)
        return bool(is_moved.any(where=self.tokens))

    def renumbered(self, numbers: Indices) -> Chain:
        """Return the chain in which its topics have other numbers."""
        old, own, numbers = self.chain.topics, self.tokens, numbers.astype(np.uint16)
        topics = np.empty_like(old)
        for some in paged(old):
            topics[some] = np.where(own[some], numbers[old[some]], old[some])
        return replace(self.chain, topics=topics)

    def in_groups(self, table: Floats, lines: Indices, whole: Counts | None = None) -> Floats:
        """Score Σ log Γ(prior + count) over the groups. ``lines`` are their rows of ``table``."""
        own = _rows(self.tallies.cells, self.cells)
        whole_rows = _rows(whole or self.tallies.groups, self.groups)
        return _scores(own, whole_rows, np.zeros(len(self.cells)), table, lines[self.groups])

    def in_forest(self, rows: Indices, priors: Floats) -> Floats:
        """Score Σ log Γ(prior + seed + count) over some rows of the forest."""
        layout, own = self.tallies.layout, _rows(self.words, rows)
        whole = _rows(self.tallies.words, rows)
        return _scores(own, whole, priors[rows], layout.seeds, layout.row_seeds[rows])


def _rows(counts: Counts, rows: Indices) -> Rows:
    """Return arrays of few types, since the kernel is compiled for each."""
    kind = np.float64 if counts.counts.dtype.kind == "f" else np.int32  # soft links lend fractions
    offsets, topics = counts.offsets.astype(np.int64), counts.topics.astype(np.int32, copy=False)
    return rows.astype(np.int64), offsets, topics, counts.counts.astype(kind, copy=False)


def _scores(own: Rows, whole: Rows, numbers: Floats, table: Any, lines: Indices) -> Floats:
    table = np.array(table, np.float64, order="C")
    size, uneven = table.shape[1], np.ptp(table, axis=1) > 0
    scratch = np.zeros(size), np.zeros(size, np.int64), np.zeros((SMALL + 1, size))
    scores = np.zeros((size, size))
    add_pairings(own, whole, (numbers, lines.astype(np.int64), table, uneven), scratch, scores)
    return scores
