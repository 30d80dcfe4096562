"""Results go to standard output. Messages and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from math import isfinite
from typing import Annotated, Any

import typer

from pinfold.common.display import Row, text_table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


def printable(text: str) -> str:
    """One line, whatever control characters a file's name has put in it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=asdict))


def finite(row: Row) -> Row:
    """JSON has no infinity or NaN, so they become null."""
    return {k: None if isinstance(v, float) and not isfinite(v) else v for k, v in row.items()}


def print_columns(rows: Iterable[Sequence[object]]) -> None:
    print(text_table(rows))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Other people choose some of the cells, so each is kept to plain text."""
    print_columns([header, *([printable(str(cell)) for cell in row] for row in rows)])


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Shows a spinner, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(activity):
        yield


@contextmanager
def progress(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the work done and its total: a bar, or else a line for each tenth."""
    if not sys.stderr.isatty():
        tenths = set()

        def report(done: int, total: int) -> None:
            if (tenth := 10 * done // total) not in tenths:
                tenths.add(tenth)
                say(f"{activity}: {done:,} of {total:,}")

        yield report
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    ) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
