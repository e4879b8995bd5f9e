"""Numbers and lists as a sentence has them."""

import math
from collections.abc import Iterable

SYMBOLS = {"alpha": "α", "beta": "β", "chi": "χ", "eta": "η", "sigma2": "σ²"}


def number(value: float | None, digits: int = 2) -> str:
    """Write a number with a true minus sign, or a dash if there is none."""
    if value is None or math.isnan(value):
        return "–"
    return f"{value:z,.{digits}f}".replace("-", "−").replace("inf", "∞")


def percent(value: float | None, digits: int = 0) -> str:
    """Write a share as a percentage, or a dash if there is none."""
    if value is None or math.isnan(value):
        return "–"
    # Rounded first, or 0.885 would be 0.89 in a table and 88% beside it.
    return f"{number(100 * round(float(value), digits + 2), digits)}%"


def quantity(name: str) -> str:
    """Write the name of something traced, such as ``alpha_sum``."""
    return " ".join(SYMBOLS.get(part, part) for part in name.split("_"))


def counted(size: int, noun: str) -> str:
    """Write a number of things."""
    return f"{size:,} {noun}{'s' * (size != 1)}"


def listed(names: Iterable[str]) -> str:
    """Join names as in a sentence."""
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
