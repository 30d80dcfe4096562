"""Numbers as people type them, and as messages show them."""

import math
import re
from numbers import Real

_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?"
_EXPRESSION = re.compile(rf"({_NUMBER})(?:\s*(\^|\*\*|/)\s*({_NUMBER}))?")


def read_number(given: object) -> float | None:
    """A number, or text such as 1e9, 1,000,000, 2^21 or 1/16. None for anything else."""
    try:
        if isinstance(given, Real) and not isinstance(given, bool):
            return float(given)
        match = _EXPRESSION.fullmatch(given.strip()) if isinstance(given, str) else None
        if match is None:
            return None
        left = float(match[1].replace(",", ""))
        if match[2] is None:
            return left
        right = float(match[3].replace(",", ""))
        return left / right if match[2] == "/" else math.pow(left, right)
    except (ArithmeticError, ValueError):
        return None


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
