"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function, **options: object) -> _Function:
    """The result is kept beside the source, or else in the user's cache."""
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, **options)(function))
    except RuntimeError:  # neither can be written, so each run compiles it
        return cast(_Function, numba.njit(nogil=True, **options)(function))
