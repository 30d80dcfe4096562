"""A loop that is written twice: in plain Python beside its protocol, and for numba."""

from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from typing import Any, Concatenate, ParamSpec, TypeVar

from pinfold.engines.engine import Engine

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Loop = Callable[Concatenate[Engine, _P], _T]
_Walk = Callable[Concatenate[Engine, Sequence[int], _P], _T]

_PAYS_AFTER = 400_000  # items, over which a plain loop takes about as long as numba does to start
_FEWEST_ITEMS = 32  # a shorter loop gains too little from a twin


def has_twin(module: str) -> Callable[[_Loop[_P, _T]], _Loop[_P, _T]]:
    """On an engine that compiles, runs the function of the same name in `engines/<module>.py`."""

    def decorate(reference: _Loop[_P, _T]) -> _Loop[_P, _T]:
        @wraps(reference)
        def either(engine: Engine, /, *arguments: _P.args, **named: _P.kwargs) -> _T:
            if not engine.compiles:
                return reference(engine, *arguments, **named)
            result: _T = _twin(module, reference.__name__)(*arguments, **named)
            return result

        return either

    return decorate


def has_late_twin(module: str) -> Callable[[_Walk[_P, _T]], _Walk[_P, _T]]:
    """Likewise, once this process has looped over enough items to repay the kernel's start.

    The twin is given the engine, to meter its work. It may return None, to leave a call to the
    plain loop.
    """

    def decorate(reference: _Walk[_P, _T]) -> _Walk[_P, _T]:
        seen = 0

        @wraps(reference)
        def either(
            engine: Engine, items: Sequence[int], /, *arguments: _P.args, **named: _P.kwargs
        ) -> _T:
            nonlocal seen
            if engine.compiles and len(items) >= _FEWEST_ITEMS:
                seen += len(items)
                if seen > _PAYS_AFTER:
                    twin = _twin(module, reference.__name__)
                    result: _T | None = twin(engine, items, *arguments, **named)
                    if result is not None:
                        return result
            return reference(engine, items, *arguments, **named)

        return either

    return decorate


def _twin(module: str, name: str) -> Any:
    return getattr(import_module(f"pinfold.engines.{module}"), name)
