"""A loop that is written twice: in plain Python beside its protocol, and for numba."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Concatenate, ParamSpec, TypeVar

from pinfold.engines.engine import Engine

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Loop = Callable[Concatenate[Engine, _P], _T]


def has_twin(module: str) -> Callable[[_Loop[_P, _T]], _Loop[_P, _T]]:
    """On an engine that compiles, runs the function of the same name in `engines/<module>.py`."""

    def decorate(reference: _Loop[_P, _T]) -> _Loop[_P, _T]:
        @wraps(reference)
        def either(engine: Engine, /, *arguments: _P.args, **named: _P.kwargs) -> _T:
            if not engine.compiles:
                return reference(engine, *arguments, **named)
            twin = getattr(import_module(f"pinfold.engines.{module}"), reference.__name__)
            result: _T = twin(*arguments, **named)
            return result

        return either

    return decorate
