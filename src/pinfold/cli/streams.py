"""Standard streams that are closed or full. They never stop a command half-way through its work."""

import io
import os
import select
import sys
from typing import Any, TextIO

from pinfold.errors import Refused

_failures: dict[int, OSError] = {}


class _Outlet(io.FileIO):
    """After a failure, it drops all that it is given."""

    def write(self, data: Any) -> int:
        try:
            while self.fileno() not in _failures:
                if (written := super().write(data)) is not None:
                    return written
                select.select([], [self], [])  # another program has made it non-blocking
        except OSError as error:
            _failures[self.fileno()] = error
        return len(data)


def guard() -> None:
    # Or the next file to be opened would take a closed stream's number, and get its output.
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout, sys.stderr = _guarded(sys.stdout, 1), _guarded(sys.stderr, 2)


def deliver() -> None:
    """Raises an error if anything that was printed has been lost."""
    sys.stdout.flush()
    if error := _failures.get(1):
        raise Refused(f"cannot write the result to standard output: {error.strerror}")


def _guarded(stream: TextIO | None, number: int) -> TextIO:
    if os.name != "posix" and stream and stream.isatty():  # a console that is not a file
        return stream
    outlet = _Outlet(number, "w", closefd=False)
    return io.TextIOWrapper(
        io.BufferedWriter(outlet),
        stream.encoding if stream else "utf-8",
        "backslashreplace",
        line_buffering=number == 2 or outlet.isatty(),
    )
