"""A formula and what it learned from documents: all that it takes to make its matrix again."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from crosstopic.corpus import CrosstopicError
from crosstopic.models.features.covariates import Covariates, Floats
from crosstopic.models.features.formulas import MAX_COLUMNS, Evaluator, parse
from crosstopic.models.features.operators import refuse_idle_operators
from crosstopic.models.tokens import Indices

INTERCEPT = "Intercept"
_NEGLIGIBLE = 1e-8
_MEANS = "means of "


@dataclass(frozen=True, eq=False)
class Design:
    """The columns that a formula makes of documents' own columns. It is plain data.

    In *natural* units a category is 0 or 1, a number is itself, and a date is in years. In
    *standard* units the columns have mean 0 and variance 1, and are uncorrelated, over the link
    groups that the design was made from. One prior then suits any units, origin or reference level.

    Attributes
    ----------
    formula : str
    names : tuple of str
        The columns as formulaic names them. The first is ``Intercept``.
    kinds : mapping of str to str
        Each source column, and whether it is a ``number``, ``date``, ``period`` or ``category``.
    levels : mapping of str to list of str
        Each categorical factor's levels. The first is the reference.
    states : mapping
        Each spline's knots, and each other function's centres and scales.
    basis : (column, column) array
        Natural rows times this are standard rows.
    version : int
        A saved design keeps its rules. In version 1, ``==`` compares the very spelling, and a point
        never groups thousands.
    """

    formula: str
    names: tuple[str, ...]
    kinds: dict[str, str]
    levels: dict[str, list[str]]
    states: dict[str, dict[str, Any]]
    basis: Floats
    version: int = 1

    @classmethod
    def of(
        cls,
        formula: str,
        documents: pd.DataFrame,
        groups: Indices | None = None,
        *,
        centred: bool = False,
    ) -> Self:
        """Learn a design. Each of the (document,) link ``groups`` must agree, and counts once.

        If ``centred``, numbers count from their means, wherever that leaves the model as it is.
        """
        parsed = parse(formula)
        if len(documents) == 0:
            raise CrosstopicError(f"no document has a value in every column of {formula!r:.200}")
        refuse_idle_operators(formula)  # only here: a saved design must go on meaning what it did
        free = filter(parsed.has_free_origin, parsed.factors if centred else ())
        design = cls(formula, (), {}, {}, {_MEANS + name: {} for name in free}, np.zeros(0), 2)
        natural = design._frame(documents, groups)
        names = tuple(map(str, natural.columns))
        # Through the saved form, so that a loaded design computes the very same bits.
        states = _from_json(_to_json(design.states))
        return replace(design, names=names, states=states, basis=_basis(natural))

    @property
    def sources(self) -> tuple[str, ...]:
        """The documents' columns that the formula reads."""
        return tuple(self.kinds)

    def matrix(self, documents: pd.DataFrame, groups: Indices | None = None) -> Floats:
        """Return the natural (document, column) matrix, or (group, column) by ascending group."""
        if len(documents) == 0:
            return np.zeros((0, len(self.names)))
        natural = copy.deepcopy(self)._frame(documents, groups)
        if tuple(natural.columns) != self.names:
            raise CrosstopicError(
                f"the formula {self.formula!r} does not make the design's columns"
            )
        return np.array(natural, np.float64, order="C")

    def standard(self, natural: Floats) -> Floats:
        """Bring a (row, column) matrix to standard units."""
        return np.asarray(np.einsum("rc,cd->rd", natural, self.basis))  # equal rows stay equal

    def natural_weights(self, weights: Floats) -> Floats:
        """Return the weights of natural columns, from (..., feature) weights of standard ones."""
        return np.asarray(weights[..., : len(self.names)] @ self.basis.T)

    def to_json(self) -> dict[str, Any]:
        """Return the design as JSON data."""
        return {name: _to_json(value) for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Undo `to_json`, or refuse the data."""
        design = cls(**{name: _from_json(value) for name, value in data.items()})
        design = replace(design, names=tuple(design.names), basis=np.array(design.basis, float))
        parse(design.formula)
        if design.basis.shape != (len(design.names),) * 2:
            raise CrosstopicError("the design's basis does not fit its columns")
        return design

    def _frame(self, documents: pd.DataFrame, groups: Indices | None) -> pd.DataFrame:
        from formulaic import SimpleFormula, model_matrix
        from formulaic.parser.types import Factor, Term

        formula, covariates = parse(self.formula), Covariates(documents, self.kinds)
        groups = np.arange(len(documents)) if groups is None else groups
        rows = np.unique(groups, return_index=True)[1]
        evaluator = Evaluator(covariates, groups, rows, self.levels, self.states, self.version)
        values = {name: evaluator.factor(name, tree) for name, tree in formula.factors.items()}
        widths = {name: _width(name, each, len(rows)) for name, each in values.items()}
        if sum(math.prod(widths[name] for name in term) for term in formula.terms) > MAX_COLUMNS:
            widest = max(widths, key=widths.__getitem__)
            raise CrosstopicError(
                f"the formula {self.formula!r:.200} makes more than {MAX_COLUMNS} columns, of "
                f"which {widest} alone has {widths[widest]:,}; merge levels, or drop a term"
            )
        for name in values:
            if _MEANS + name in self.states:
                values[name] = _centred(values[name], self.states[_MEANS + name])
        # Each factor is only looked up, so formulaic evaluates nothing.
        terms = [[Factor(name, eval_method="lookup") for name in term] for term in formula.terms]
        spec = SimpleFormula(map(Term, [[Factor("1", eval_method="literal")], *terms]))
        blank = pd.DataFrame(index=range(len(rows)))
        natural = pd.DataFrame(model_matrix(spec, blank, context=values, na_action="ignore"))
        for row, column in np.argwhere(~np.isfinite(natural.to_numpy(float)))[:1]:
            covariates.refuse(natural.columns[column], rows[row], "it is not a finite number")
        return natural


def _width(name: str, values: Any, size: int) -> int:
    """Return how many columns a factor makes beside the intercept."""
    if isinstance(values, pd.Series):
        return len(values.cat.categories) - 1
    if isinstance(values, dict):
        return len(values)
    if np.shape(values)[:1] != (size,):
        raise CrosstopicError(f"the term {name} is constant, since it names no column")
    return math.prod(np.shape(values)[1:])


def _centred(values: Any, means: dict[Any, Any], key: Any = None) -> Any:
    """Shift a factor's columns by their ``means``, which are added if they are not yet known."""
    if isinstance(values, dict):  # a spline's
        return {key: _centred(own, means, key) for key, own in values.items()}
    if isinstance(values, pd.Series) or not np.isfinite(values).all():
        return values
    is_indicator = key is None and np.isin(values, (0, 1)).all()  # Its 0 is a reference level.
    return values - means.setdefault(key, 0 if is_indicator else np.mean(values, axis=0))


def _basis(natural: pd.DataFrame) -> Floats:
    """Return the map to the uncorrelated columns that are closest to the standardised ones."""
    names, values = list(natural.columns[1:]), natural.to_numpy(float)[:, 1:]
    if len(values) <= len(names):
        raise CrosstopicError(
            f"the formula makes {len(names) + 1} columns, but there are only {len(values)} "
            "documents or link groups"
        )
    means, deviations = values.mean(axis=0), values.std(axis=0)
    for column in np.flatnonzero(deviations <= 1e-12 * np.abs(means))[:1]:
        raise CrosstopicError(
            f"covariate {names[column]!r} is constant: it is {values[0, column]:g} in every row, "
            "so leave it out, or merge levels"
        )
    standard = (values - means) / deviations / np.sqrt(len(values))
    triangle = np.asarray(np.linalg.qr(standard, mode="r"))
    for column in np.flatnonzero(np.abs(np.diag(triangle)) < _NEGLIGIBLE)[:1]:
        parts = np.linalg.solve(triangle[:column, :column], triangle[:column, column])
        others = ", ".join(repr(names[each]) for each in np.flatnonzero(np.abs(parts) > 1e-6))
        raise CrosstopicError(
            f"covariate {names[column]!r} is collinear with {others:.300}: in every row it follows "
            "from them, so their effects cannot be told apart. Leave one out"
        )
    _, lengths, axes = np.linalg.svd(triangle)
    basis = np.eye(len(names) + 1)
    basis[1:, 1:] = (axes.T / lengths) @ axes / deviations[:, None]
    basis[0, 1:] = -means @ basis[1:, 1:]
    return basis


def _to_json(value: Any) -> Any:
    """Return nested data as JSON can hold it. A mapping becomes pairs, so keys keep their types."""
    if isinstance(value, Mapping):
        return {"pairs": [[key, _to_json(each)] for key, each in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, list | tuple):
        return list(map(_to_json, value))
    return value.item() if isinstance(value, np.generic) else value


def _from_json(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    if "array" in data:
        return np.array(data["array"], np.float64)
    return {key: _from_json(each) for key, each in data["pairs"]}
