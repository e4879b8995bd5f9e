"""Soft links: D[k] = n(k, d) + α_k + Σ_s δ_ds n(k, s), over the source documents s."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.structure.checks import (
    check_indices,
    checked_pairs,
    require,
    whole_number,
)
from crosstopic.inference.structure.factors.documents import DocumentPrior, SharedPrior
from crosstopic.inference.structure.model import Structure, Unseen
from crosstopic.models.internal import Indices
from crosstopic.models.internal import distributions as typed

if TYPE_CHECKING:
    from crosstopic.inference.structure.tracing import Trace

_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftLinks(SharedPrior):
    """The sparse (target, source) document weights, and how the source language is fitted."""

    weights: Any
    source: int
    source_sweeps: int
    pairs: Indices = field(compare=False)  # (pair, 2) the words behind the weights, where known
    record: Mapping[str, str] = field(default_factory=dict, compare=False)  # for the summary

    kind = "soft_links"

    @classmethod
    def read(cls, trace: Trace) -> Self | None:
        """Read the sites of the source's and of the target's θ."""
        (name, source), (_, target) = trace.thetas[0], trace.thetas[-1]
        if (type(source), type(target)) != (typed.Dirichlets, typed.SoftLinkedDirichlets):
            return None
        trace.parameter(name, "alpha", source.concentration)
        return cls(
            trace.num_topics,
            weights=target.links,
            source=int(trace.corpus.document_languages[target.source_documents[0]]),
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

    def check(self, structure: Structure, corpus: Corpus) -> None:
        """Require links from target to source documents, and no parameter sampled in both."""
        require(self.num_topics == structure.num_topics, "number of topics")
        require(np.array_equal(structure.groups, np.arange(len(corpus))), "groups of soft links")
        require(self.weights.shape == (len(corpus), len(corpus)), "soft links")
        require(np.diff(self.weights.indptr) >= 0, "soft links")
        self.weights.check_format(full_check=True)
        is_source, entries = corpus.document_languages == self.source, self.weights.tocoo()
        checked_pairs(self.pairs, structure)
        require(is_source.any(), "source language")
        require(is_source[entries.col] & ~is_source[entries.row], "soft links")
        require((entries.data >= 0) & (entries.data <= 1 + 1e-9), "soft links")
        for name in structure.sampled:
            masks = [
                structure.owners[role][0].reach(role, corpus) for role in structure.roles_of(name)
            ]
            if len(np.unique(is_source[np.any(masks, axis=0)])) > 1:
                raise CrosstopicError(
                    f"site '{name}' is sampled and is shared by both stages of soft links, which "
                    "are fitted one after the other; fix its value (beta may be sampled by "
                    "language)"
                )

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
