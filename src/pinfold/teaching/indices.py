"""Checking the numbers of HSMs, slots and items that a reader types."""

from collections.abc import Iterable
from numbers import Integral

from pinfold.errors import InputError


def indices(given: object, count: int, what: str) -> list[int]:
    """Whole numbers below `count`, each once and in their order. NumPy's integers will do."""
    items = list(given) if isinstance(given, Iterable) else [None]
    numbers = [int(i) for i in items if isinstance(i, Integral) and not isinstance(i, bool)]
    if len(numbers) < len(items) or not all(0 <= number < count for number in numbers):
        raise InputError(f"{what} must be a list of whole numbers from 0 to {count - 1:,}")
    return list(dict.fromkeys(numbers))
