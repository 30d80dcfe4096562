"""Reading plain values without pydantic, which is slow to load. Typer reads all other values."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

_PLAIN: dict[object, Callable[[Any], object]] = {str: str, Path: Path}


class QuickCommand(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx))


class QuickGroup(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _quickened(super().get_params(ctx))


def _quickened(parameters: list[Any]) -> list[Any]:
    if typer.__version__.startswith("0.29."):  # whose insides this relies on
        for each in parameters:
            if hasattr(each, "type_descriptor"):
                each.process_value = partial(_read, each)
    return parameters


def _read(parameter: Any, context: Any, given: Any) -> Any:
    kind, is_list = parameter.type_descriptor, parameter.multiple or parameter.nargs == -1
    if given is None and not parameter.required:
        return () if is_list else None
    read = kind.parameter_info.parser or _PLAIN.get(kind.annotation)
    if read and given is not None and not (is_list or parameter.callback):
        with suppress(ValueError, typer.BadParameter):  # which Typer puts into words below
            return read(given)
    return type(parameter).process_value(parameter, context, given)
