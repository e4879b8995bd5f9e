"""Find arithmetic that a formula would pass over: ``year^2`` and ``year - age`` are ``year``."""

from collections.abc import Iterable
from typing import Any

from crosstopic.corpus import CrosstopicError


def refuse_idle_operators(formula: str) -> None:
    """Refuse a formula that can be read, but in which a power, product or minus does nothing."""
    from formulaic.parser.algos import tokenize

    tokens = list(tokenize(formula))
    everywhere = [_spelled(token) for token in tokens]
    for position, token in enumerate(tokens):
        if token.kind.value != "operator":
            continue
        sign = str(token)
        left, right = _operand(reversed(tokens[:position])), _operand(tokens[position + 1 :])
        if not (left and right):
            continue
        if sign in ("^", "**") and len(left) == 1:
            advice = f"{left[0]}**{right[0]}"
        elif sign in ("*", ":") and len(left) == 1 and left == right:
            advice = f"{left[0]}**2"
        elif sign == "-" and right[0] not in ("0", "1") and everywhere.count(right[0]) == 1:
            advice = f"{left[0]} - {right[0]}"
        else:
            continue
        raise CrosstopicError(
            f"in the formula {formula!r:.200}, {sign} would do nothing, since it combines terms; "
            f"for arithmetic, write I({advice})"
        )


def _operand(tokens: Iterable[Any]) -> list[str]:
    """Return the different columns, calls and numbers in the first token, or in its brackets."""
    found, depth, opening = [], 0, None
    for token in tokens:
        if token.kind.value == "context":
            opening = opening or str(token)
            depth += 1 if str(token) == opening else -1
        elif token.kind.value != "operator":
            found.append(_spelled(token))
        if depth == 0:
            break
    return list(dict.fromkeys(found))


def _spelled(token: Any) -> str:
    is_odd = token.kind.value == "name" and not str(token).isidentifier()
    return f"`{token}`" if is_odd else str(token)
