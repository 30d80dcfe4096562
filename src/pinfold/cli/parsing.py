"""Reading plain values without pydantic, which Typer would load at a third of a command's time."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand


class QuickCommand(TyperCommand):
    """Any other value, and every bad one, is left to Typer."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for each in self.params:
            if hasattr(each, "type_descriptor") and not each.callback:
                usual = partial(type(each).process_value, each)
                vars(each)["process_value"] = partial(_read, each, usual)
        return super().parse_args(ctx, args)


def _read(parameter: Any, usual: Callable[[Any, Any], Any], context: Any, given: Any) -> Any:
    kind, is_list = parameter.type_descriptor, parameter.multiple or parameter.nargs == -1
    if given is None:
        if not parameter.required:
            return () if is_list else None
    elif not is_list and (read := kind.parameter_info.parser or _PLAIN.get(kind.annotation)):
        with suppress(ValueError, typer.BadParameter):
            return read(given)
    return usual(context, given)


_PLAIN: dict[object, Callable[[Any], object]] = {str: str, Path: Path}
