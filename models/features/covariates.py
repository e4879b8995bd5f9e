"""Documents' columns as covariates, with errors that name the column and the row."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import CellError, Column, warn
from crosstopic.models.tokens import Indices

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Covariates:
    """Documents, and the ``kinds`` of their columns. One that is not yet known is added."""

    documents: pd.DataFrame
    kinds: dict[str, str] = field(default_factory=dict)

    def where(self, row: int) -> str:
        """Name a row by its number in the corpus and its id."""
        named = f" (id {self.documents['id'].iloc[row]!r})" if "id" in self.documents else ""
        return f"row {self.documents.index[row]}{named}"

    def refuse(self, name: str, row: Any, cause: str) -> NoReturn:
        """Raise the error about one cell."""
        raise CrosstopicError(f"covariate {name!r}, {self.where(int(row))}: {cause}")

    def column(self, name: str) -> Column:
        """Return a column with its type."""
        if name not in self.documents:
            known = ", ".join(map(str, self.documents.columns))
            raise CrosstopicError(
                f"covariate {name!r}: the documents have no such column, only {known:.300} (write "
                "a name with spaces or signs between backticks, like `vote share`)"
            )
        try:
            column = Column(self.documents[name], self.kinds.get(name))
        except TypeError:
            row = self.documents[name].map(pd.api.types.is_hashable).argmin()
            self.refuse(name, row, "it holds several values, but a covariate has one")
        self.kinds[name] = column.kind
        return column

    def filled(self, name: str) -> Column:
        """Return a column that has no gaps."""
        column = self.column(name)
        for row in np.flatnonzero(column.blank)[:1]:
            self.refuse(name, row, "the value is missing; fill it in, or leave the document out")
        return column

    def numbers(self, name: str) -> Floats:
        """Return a column of numbers, or one of dates or periods in years."""
        column = self.filled(name)
        try:
            return column.numbers()
        except CellError as error:
            self.refuse(name, column.row_of(error), str(error))

    def complete(self, names: Iterable[str], consequence: str | None = None) -> NDArray[np.bool_]:
        """Tell which documents have a value in all of some columns, and warn of the consequence."""
        blanks = {name: self.column(name).blank for name in names}
        is_complete = ~np.any([np.zeros(len(self.documents), bool), *blanks.values()], axis=0)
        if consequence is None or is_complete.all():
            return np.asarray(is_complete)
        gaps = ", ".join(f"{name!r} in {own.sum():,}" for name, own in blanks.items() if own.any())
        warn(
            f"{(~is_complete).sum():,} of {len(is_complete):,} documents have a blank covariate "
            f"({gaps}), and {consequence}"
        )
        return np.asarray(is_complete)

    def require_agreement(self, name: str, values: NDArray[Any], groups: Indices) -> None:
        """Refuse (document,) values that differ within a link group."""
        _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
        for row in np.flatnonzero(values != values[firsts[inverse]])[:1]:
            first = firsts[inverse[row]]
            shown = self.documents[name].iloc[[row, first]] if name in self.documents else None
            own, other = values[[row, first]].tolist() if shown is None else shown.tolist()
            advice = "; only a model without links can use lang" if name == "lang" else ""
            self.refuse(
                name,
                row,
                f"it is {own!r:.40}, but {other!r:.40} in the linked {self.where(first)}. Linked "
                f"documents share their topics, so they must agree{advice}",
            )
