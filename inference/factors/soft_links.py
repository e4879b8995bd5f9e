"""Soft links: D[k] = n(k, d) + α_k + Σ_s δ_ds n(k, s), over the source documents s."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus
from crosstopic.inference.arrays.checks import (
    check_indices,
    checked_pairs,
    require,
)
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.factors.documents import DocumentPrior, SharedPrior
from crosstopic.inference.options import whole_number
from crosstopic.models.internal import Indices, word_offsets

if TYPE_CHECKING:  # it imports JAX
    from crosstopic.inference.arrays.sites import Sites


_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftLinks(SharedPrior):
    """The sparse (target, source) document weights, and how the source language is fitted."""

    weights: Any
    source: int
    source_sweeps: int
    pairs: Indices = field(compare=False)  # (pair, 2) the words behind the weights, where known
    record: Mapping[str, str] = field(default_factory=dict, compare=False)  # for the summary

    kind, inputs = "soft_links", "the lexicon or its options"
    is_by_group = False

    @classmethod
    def read(cls, sites: Sites) -> Self | None:
        """Read the sites of the source's and of the target's θ."""
        (name, source), (_, target) = sites.thetas[0], sites.thetas[-1]
        if not (sites.is_a(source, "Dirichlets") and sites.is_a(target, "SoftLinkedDirichlets")):
            return None
        sites.parameter(name, "alpha", source.concentration)
        return cls(
            sites.num_topics,
            weights=target.links,
            source=int(sites.corpus.document_languages[target.source_documents[0]]),
            source_sweeps=whole_number("source_sweeps", target.source_sweeps, 0, sys.maxsize),
            pairs=target.pairs,
            record=target.record,
        )

    def for_unseen(self, unseen: Unseen) -> DocumentPrior:
        """Return α alone."""
        return SharedPrior(self.num_topics)

    def borrowing(self) -> Any:
        """Return the weights."""
        return self.weights

    def stages(self, languages: Indices) -> tuple[NDArray[np.bool_], int]:
        """Return the source documents, and their sweeps."""
        return languages == self.source, self.source_sweeps

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require links from target to source documents."""
        super().check(corpus, num_topics)
        require(self.weights.shape == (len(corpus), len(corpus)), "soft links")
        require(np.diff(self.weights.indptr) >= 0, "soft links")
        self.weights.check_format(full_check=True)
        is_source, entries = corpus.document_languages == self.source, self.weights.tocoo()
        checked_pairs(self.pairs, word_offsets(corpus)[-1])
        require(is_source.any(), "source language")
        require(is_source[entries.col] & ~is_source[entries.row], "soft links")
        require((entries.data >= 0) & (entries.data <= 1 + 1e-9), "soft links")

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Say what the lexicon covers."""
        return dict(self.record)

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the weights in compressed sparse row form."""
        names = ("num_topics", "source", "source_sweeps", "record")
        settings = {name: getattr(self, name) for name in names}
        return settings, {name: getattr(self.weights, name) for name in _PARTS} | {
            "pairs": self.pairs
        }

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        data, indices, offsets = (arrays[name] for name in _PARTS)
        # SciPy would round fractions, and drop entries past the last row.
        check_indices(indices, len(data), len(corpus), "soft links")
        check_indices(offsets, len(corpus) + 1, len(data) + 1, "soft links")
        require(offsets[-1] == len(data), "soft links")
        return cls(
            settings["num_topics"],
            weights=sparse.csr_array((data, indices, offsets), (len(corpus), len(corpus))),
            source=whole_number("source", settings["source"], 0),
            source_sweeps=whole_number("source_sweeps", settings["source_sweeps"], 0),
            pairs=arrays["pairs"],
            record={name: str(line) for name, line in settings.get("record", {}).items()},
        )
