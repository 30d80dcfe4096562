"""Results go to standard output. Messages and progress go to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import isfinite


def printable(text: str) -> str:
    """One line, whatever control characters a file's name has put in it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    sys.stdout.flush()  # for a reader of both streams together
    print(printable(message), file=sys.stderr)


def report(result: object, json: bool, text: object = None) -> None:
    """A command's result: as JSON if that is wanted, and otherwise as any `text`."""
    if json:
        print_json(result)
    elif text is not None:
        print(str(text).removesuffix("\n"))


def print_json(value: object) -> None:
    print(json.dumps(_plain(value), indent=2))


def _plain(value: object) -> object:
    """Records become objects, and bytes hexadecimal. JSON has no infinity or NaN: they are null."""
    names = getattr(value, "__dataclass_fields__", getattr(value, "__struct_fields__", None))
    if names is not None:
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, float) and not isfinite(value):
        return None
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, os.PathLike) else value


def print_path(path: os.PathLike[str]) -> None:
    """Byte for byte into a pipe, so that a script can use it."""
    if sys.stdout.isatty():
        print(printable(str(path)))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(os.fsencode(path) + b"\n")


def print_columns(rows: Iterable[Sequence[object]]) -> None:
    """Other people choose some of the cells, so each is kept to plain text."""
    from pinfold.common.display import text_table

    print(text_table([printable(str(cell)) for cell in row] for row in rows))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """`empty` is said in place of a table that has no rows."""
    if (rows := list(rows)) or not empty:
        print_columns([header, *rows])
    else:
        say(empty)


@contextmanager
def working(activity: str) -> Iterator[Callable[[str], None]]:
    """Shows a spinner, on a terminal. Gives a function that names a stage there, or in a line."""
    sys.stdout.flush()
    if not sys.stderr.isatty():
        yield lambda stage: say(f"{activity} {stage}")
        return
    from rich.console import Console

    with Console(stderr=True).status(activity) as spinner:
        yield lambda stage: spinner.update(f"{activity} {stage}")


@contextmanager
def progress(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the work done and its total: a bar, or else a line for each tenth."""
    if not sys.stderr.isatty():
        tenths = set()

        def advance(done: int, total: int) -> None:
            if (tenth := 10 * done // total) not in tenths:
                tenths.add(tenth)
                say(f"{activity}: {done:,} of {total:,}")

        yield advance
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)
    ) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
