"""The document prior of a merged fit: a merged topic's α is the sum of its parts'.

Sums of a Dirichlet's shares are Dirichlet again, with the sums of its α. So this is exact, whatever
gave the parts their α.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from crosstopic.corpus import Corpus, CrosstopicError
from crosstopic.inference.arrays.checks import check_indices, require
from crosstopic.inference.arrays.priors import Floats, Role, Values
from crosstopic.inference.arrays.schedule import Unseen
from crosstopic.inference.factors.documents import DocumentPrior
from crosstopic.inference.factors.factor import KINDS
from crosstopic.models.internal import Indices

if TYPE_CHECKING:  # it imports JAX
    from crosstopic.inference.arrays.sites import Sites


def membership(numbers: Indices) -> Any:
    """Return the sparse (part, topic) table that sums columns, given each part's topic."""
    return sparse.csr_array((np.ones(len(numbers), np.int32), (np.arange(len(numbers)), numbers)))


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedPrior(DocumentPrior):
    """The ``original`` prior, whose topics are the *parts*, and the (part,) ``numbers`` of now."""

    original: DocumentPrior
    numbers: Indices

    kind = "merged_prior"

    @classmethod
    def over(cls, prior: DocumentPrior, numbers: Indices) -> Self:
        """Give a prior's topic k the number ``numbers[k]``."""
        if isinstance(prior, MergedPrior):
            return cls.over(prior.original, numbers[prior.numbers])
        return cls(int(numbers.max()) + 1, prior.rows, original=prior, numbers=numbers)

    @classmethod
    def read(cls, sites: Sites) -> None:
        """No program has this prior."""

    def table(self, parameters: Values) -> Floats:
        """Return the (row, topic) α."""
        return np.ascontiguousarray(self.original.table(parameters) @ membership(self.numbers))

    def for_unseen(self, unseen: Unseen) -> DocumentPrior:
        """Merge the original's prior of other documents."""
        return self.over(self.original.for_unseen(unseen), self.numbers)

    def roles(self, num_topics: int) -> dict[str, Role]:
        """Return the original's roles, whose values stay by part."""
        return {
            name: replace(role, axes=tuple("part" if at == "topic" else at for at in role.axes))
            for name, role in self.original.roles(len(self.numbers)).items()
        }

    def check(self, corpus: Corpus, num_topics: int) -> None:
        """Require a topic for each part."""
        super().check(corpus, num_topics)
        check_indices(self.numbers, self.original.num_topics, num_topics, "merged topics")
        require(self.original.level == self.level, "merged topics")
        self.original.check(corpus, len(self.numbers))

    @property
    def has_encoder(self) -> bool:
        """Whether the original has one."""
        return self.original.has_encoder

    @property
    def features(self) -> Any:
        """The original's features, or None."""
        return getattr(self.original, "features", None)

    def borrowing(self) -> Any:
        """Return the original's weights."""
        return self.original.borrowing()

    def axis_labels(self) -> dict[str, list[str]]:
        """Return the original's labels."""
        return self.original.axis_labels()

    def summary(self, corpus: Corpus) -> dict[str, str]:
        """Return the original's lines."""
        return self.original.summary(corpus)

    def saved(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Return the original's saved form, with its kind and the numbers."""
        settings, arrays = self.original.saved()
        about = {"kind": self.original.kind, "original": settings}
        return about, arrays | {"merged_numbers": self.numbers}

    @classmethod
    def restored(
        cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]], corpus: Corpus
    ) -> Self:
        """Undo `saved`."""
        if settings["kind"] not in KINDS:
            raise CrosstopicError(
                f"its model has the factor {settings['kind']!r}; import the module that defines it"
            )
        original: Any = KINDS[settings["kind"]].restored(settings["original"], arrays, corpus)
        return cls.over(original, arrays["merged_numbers"])
