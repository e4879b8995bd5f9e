"""Read a formula with formulaic, and work out its factors without running any text as code."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from crosstopic.corpus import CrosstopicError
from crosstopic.corpus.internal import Column, as_text
from crosstopic.models.features import splines
from crosstopic.models.features.covariates import Covariates
from crosstopic.models.tokens import Indices

MAX_COLUMNS = 200
_LONGEST, _MOST_CROSSINGS, _HIGHEST_POWER, _HIGHEST_DEGREE = 2000, 8, 4, 10
_FEW_LEVELS = 10
_LEVELLED = ("category", "period")

_PLAIN = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
# These remember knots, centres or scales. Beyond its knots a spline keeps its last value.
_WITH_STATE: dict[str, dict[str, str]] = {
    "bs": {"extrapolation": "clip"},
    "cr": {"extrapolation": "clip", "constraints": "center"},
    "cc": {"constraints": "center"},
    "poly": {},
    "center": {},
    "scale": {},
}
FUNCTIONS = ("C", "I", "Q", *_WITH_STATE, *_PLAIN)
_REFERENCES = ("contr.treatment", "Treatment")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_NODES = (ast.Call, ast.keyword, ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.Compare, *_OPERATORS)
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`([^`]*)`""")


@dataclass(frozen=True, eq=False)
class Formula:
    """A formula's terms beside the intercept, and the syntax tree of each of their factors."""

    terms: tuple[tuple[str, ...], ...]
    factors: dict[str, ast.expr]

    @property
    def columns(self) -> list[str]:
        """The columns that the factors name."""
        return list(dict.fromkeys(name for tree in self.factors.values() for name in _names(tree)))

    def interacts(self, column: str) -> bool:
        """Tell whether a factor that names a column is multiplied by another."""
        factors = (name for term in self.terms if len(term) > 1 for name in term)
        return any(column in _names(self.factors[name]) for name in factors)

    def has_free_origin(self, factor: str) -> bool:
        """Tell whether shifting a factor gives the same model, as in ``a * x`` but not ``a:x``."""
        terms = set(map(frozenset, [(), *self.terms]))
        return all(term - {factor} in terms for term in terms)


def _names(tree: ast.AST) -> list[str]:
    if (column := _column(tree)) is not None:
        return [column]
    parts = tree.args if isinstance(tree, ast.Call) else ast.iter_child_nodes(tree)
    return [name for part in parts for name in _names(part)]


def parse(formula: Any) -> Formula:
    """Return a formula's parts, or refuse it."""
    if not isinstance(formula, str) or not formula.strip():
        raise CrosstopicError(f'a formula is a text like "party + bs(year, df=4)", not {formula!r}')
    return _parse(formula)


@lru_cache(maxsize=64)
def _parse(formula: str) -> Formula:
    from formulaic import Formula as Parsed
    from formulaic import SimpleFormula

    def refuse(cause: str) -> NoReturn:
        raise CrosstopicError(f"the formula {formula!r:.200} {cause}")

    if len(formula) > _LONGEST:
        refuse(f"has more than {_LONGEST:,} characters")
    bare = _QUOTED.sub("x", formula)
    powers = [float(each) for each in re.findall(r"(?:\*\*|\^)[\s(]*(\d+)", bare)]
    if len(re.findall(r"\*+|\^", bare)) > _MOST_CROSSINGS or max([0, *powers]) > _HIGHEST_POWER:
        refuse(f"may have {_MOST_CROSSINGS} products, and powers up to {_HIGHEST_POWER}")
    try:
        parsed = Parsed(formula)
    except Exception as error:  # formulaic lets the errors of Python's own parser through
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        refuse(f"cannot be read: {cause} (write an odd name between backticks, like `vote share`)")
    if not isinstance(parsed, SimpleFormula):
        refuse("must be the covariates alone, with nothing before a ~ and no |")
    terms = [term.factors for term in parsed if str(term) != "1"]
    if len(terms) == len(parsed):
        refuse("must keep its intercept, so leave out the 0 or the - 1")
    factors: dict[str, ast.expr] = {}
    for factor in (factor for term in terms for factor in term):
        if factor.eval_method.value == "lookup":
            factors[factor.expr] = ast.Name(factor.expr)
        elif (tree := _tree(factor.expr)) is not None:
            factors[factor.expr] = tree
        elif "^" in _QUOTED.sub("x", factor.expr):
            refuse(f"holds {factor.expr:.80}, but a power is written with **, as in I(x**2)")
        else:
            refuse(
                f"holds {factor.expr:.80}, but a formula has only columns, arithmetic and the "
                f"functions {', '.join(FUNCTIONS)}"
            )
    return Formula(tuple(tuple(factor.expr for factor in term) for term in terms), factors)


def _tree(expression: str) -> ast.expr | None:
    """Return an expression's syntax tree, or None if any part of it is not allowed."""
    source = _QUOTED.sub(lambda found: found[1] or f"Q({found[2]!r})", expression)
    try:
        tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).removeprefix("np.")
            if name not in (*FUNCTIONS, *_REFERENCES):
                return None
            node.func = ast.Name(name)
    allowed = all(isinstance(node, (*_NODES, *_ARITHMETIC)) for node in ast.walk(tree))
    return tree if allowed and not isinstance(tree, ast.Constant) else None


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Works out factors on documents. What the two tables lack is learned, and added to them.

    Attributes
    ----------
    groups, rows
        Each document's link group, and the documents that factors are worked out for.
    levels, states, version
        As in `Design`.
    """

    covariates: Covariates
    groups: Indices
    rows: Indices
    levels: dict[str, list[str]]
    states: dict[str, dict[str, Any]]
    version: int

    def factor(self, name: str, tree: ast.expr) -> Any:
        """Return a factor's values, as formulaic encodes them."""
        try:
            with np.errstate(all="ignore"):
                if _called(tree) == "C":
                    assert isinstance(tree, ast.Call)
                    return self._category(name, tree.args[0], *_level_options(tree))
                if (column := _column(tree)) is not None and self._kind(column) in _LEVELLED:
                    return self._category(name, tree)
                return self._value(tree)
        except CrosstopicError:
            raise
        except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise CrosstopicError(f"the term {name} cannot be worked out: {error}") from None

    def _kind(self, column: str) -> str:
        return self.covariates.kinds.get(column) or self.covariates.column(column).kind

    def _numbers(self, column: str) -> Any:
        if (kind := self._kind(column)) == "category":
            raise TypeError(f"the column {column!r} holds categories, not numbers or dates")
        covariates = self.covariates
        if self.version == 1 and kind == "number":
            covariates = replace(covariates, documents=_with_points(covariates.documents, column))
        values = covariates.numbers(column)
        covariates.require_agreement(column, values, self.groups)
        return values[self.rows]

    def _cells(self, node: ast.expr) -> Column:
        """Return what a column or an expression is in each of the ``rows``."""
        if (name := _column(node)) is None:
            return Column(pd.Series(self._value(node)), "number")
        column = self.covariates.filled(name)
        self.covariates.require_agreement(name, column.levels().codes, self.groups)
        return Column(column.cells.iloc[self.rows], column.kind)

    def _equals(self, node: ast.expr, level: str) -> Any:
        cells = self._cells(node)
        if self.version == 1:
            return np.array(cells.texts, object)[cells.codes] == as_text(level)
        return cells.among([as_text(level)]) == 0

    def _category(self, name: str, node: ast.expr, order: Any = (), first: Any = None) -> Any:
        cells, column = self._cells(node), _column(node) or name
        if name not in self.levels:
            levels = list(dict.fromkeys(map(as_text, order)) or cells.levels().categories)
            self._check_levels(column, levels, cells)
            place = 0 if first is None else Column(pd.Series([first])).among(levels)[0]
            if place < 0:
                raise ValueError(f"{first!r} is none of its levels, {', '.join(levels):.200}")
            self.levels[name] = [levels.pop(place), *levels]
        levels = self.levels[name]
        codes = cells.among(levels)
        for row in np.flatnonzero(codes < 0)[:1]:
            text = cells.texts[cells.codes[row]]
            cause = f"the level {text!r:.40} is none of {', '.join(levels):.200}"
            self.covariates.refuse(column, self.rows[row], f"{cause}, so it has no effect")
        return pd.Series(pd.Categorical.from_codes(codes, levels))

    def _check_levels(self, name: str, levels: list[str], cells: Column) -> None:
        texts = np.array(cells.texts, object)[cells.codes]
        if len(levels) == 1:
            raise CrosstopicError(
                f"covariate {name!r} is constant: it is {levels[0]!r:.40} in every row, so leave "
                "it out"
            )
        if len(levels) > max(len(texts) / 2, min(_FEW_LEVELS, len(texts) - 1)):
            row = pd.Series(texts).duplicated(keep=False).argmin()
            self.covariates.refuse(
                name,
                self.rows[row],
                f"only this document or link group is {texts[row]!r:.40}. With {len(levels):,} "
                f"levels among {len(texts):,} of them the column looks like an id, not a category",
            )

    def _value(self, node: ast.expr) -> Any:
        if (column := _column(node)) is not None:
            return self._numbers(column)
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(number)
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](self._value(operand))
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(str(level))]):
                return _OPERATORS[type(op)](self._equals(left, level), True).astype(float)
            case ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](self._value(left), self._value(right)).astype(float)
            case ast.Call(ast.Name("I"), [argument], []):
                return self._value(argument)
            case ast.Call(ast.Name(name), [argument], []) if name in _PLAIN:
                return getattr(np, name)(self._value(argument))
            case ast.Call(ast.Name(name), [argument, *_]) if name in _WITH_STATE:
                return self._transform(name, node, self._finite(argument))
        raise TypeError(f"{ast.unparse(node):.80} is no number, or has the wrong arguments")

    def _finite(self, node: ast.expr) -> Any:
        values = np.broadcast_to(self._value(node), len(self.rows)).copy()
        for row in np.flatnonzero(~np.isfinite(values))[:1]:
            self.covariates.refuse(ast.unparse(node), self.rows[row], "it is not a finite number")
        return values

    def _transform(self, name: str, call: ast.Call, values: Any) -> Any:
        from formulaic.transforms import TRANSFORMS

        options: dict[str, Any] = {
            str(each.arg): ast.literal_eval(each.value) for each in call.keywords
        }
        size = "degree" if name == "poly" else "df"
        if len(call.args) > 2 or any(option.startswith("_") for option in options):
            raise TypeError(f"give {name} a column, and its other arguments by name")
        if len(call.args) == 2:
            options[size] = ast.literal_eval(call.args[1])
        if options.get("df", 0) > MAX_COLUMNS or options.get("degree", 0) > _HIGHEST_DEGREE:
            raise ValueError(f"df may be up to {MAX_COLUMNS}, and degree up to {_HIGHEST_DEGREE}")
        state = self.states.setdefault(ast.unparse(call), {})
        options = _WITH_STATE[name] | options
        if name in splines.NAMES and not state:
            is_date = self.covariates.kinds.get(_column(call.args[0]) or "") in ("date", "period")
            splines.place_knots(name, values, options, state, is_date=is_date)
        return TRANSFORMS[name](values, _state=state, **options)


def _with_points(documents: pd.DataFrame, column: str) -> pd.DataFrame:
    """Spell a column's numbers as version 1 read them: any point or comma is a decimal mark."""
    if column not in documents:
        return documents
    decimal = r"^\s*([-+]?\d+)(?:\.|,(?!\d{3}\s*$))(\d+)\s*$"
    cells = documents[column].astype(object).replace(decimal, r"\1.\g<2>0000", regex=True)
    return documents.assign(**{column: cells})


def _called(node: ast.expr) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


def _column(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str() as name)], []):
            return name
    return None


def _level_options(call: ast.Call) -> tuple[Any, Any]:
    """Return the order and the reference level of ``C(x, contr.treatment(...), levels=[...])``."""
    given = dict(zip(["contrasts"], call.args[1:], strict=False))
    given |= {str(each.arg): each.value for each in call.keywords}
    order = ast.literal_eval(given.pop("levels")) if "levels" in given else ()
    first = None
    if "contrasts" in given and _called(given["contrasts"]) in _REFERENCES:
        reference: Any = given.pop("contrasts")
        first = ast.literal_eval([*reference.args, *(each.value for each in reference.keywords)][0])
    if given or len(call.args) > 2:
        raise TypeError('C takes a column, and perhaps contr.treatment("level") or levels=[...]')
    return order, first
