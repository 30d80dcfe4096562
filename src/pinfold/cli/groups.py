"""Making a group of commands. Options that many share are the fields of one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer

from pinfold.cli.parsing import QuickCommand, QuickGroup

Command = Callable[..., None]

_LAST = "fingerprint", "enclave", "ca_file", "token_file", "client_dir", "anchor_dir", "wait"


def group(*commands: Command, **renamed: Command) -> typer.Typer:
    """A command's second name works, but is not listed."""
    app, seen = typer.Typer(cls=QuickGroup, rich_markup_mode=None), set()
    for name, command in (*((None, each) for each in commands), *renamed.items()):
        app.command(name, cls=QuickCommand, hidden=command in seen)(_expanded(command))
        seen.add(command)
    return app


def _expanded(command: Command) -> Command:
    """Where a command's parameter is a dataclass, its fields become arguments and options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    flat.sort(key=lambda each: (each.name == "json", each.name in _LAST))  # in the help
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
