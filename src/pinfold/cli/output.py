"""Results go to standard output. Messages and progress go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Any

import typer

from pinfold.common.display import text_table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def say(message: str) -> None:
    """One line, whatever control characters a file's name has put in it."""
    escaped = (c if c.isprintable() else c.encode("unicode_escape").decode() for c in message)
    print("".join(escaped), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=asdict))


def print_columns(rows: Iterable[Sequence[object]]) -> None:
    print(text_table(rows))


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Shows a spinner, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(activity):
        yield
