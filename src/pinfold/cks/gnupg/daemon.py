"""The program that gpg-agent runs in place of scdaemon.

The agent's first connection is on standard input and output. While that one is busy, as in
`gpg -d | gpg -s`, it makes others through a socket.
"""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pinfold.cks.gnupg import failures
from pinfold.cks.gnupg.assuan import Line
from pinfold.cks.gnupg.commands import Conversation, Shared
from pinfold.cks.gnupg.logins import Logins
from pinfold.cks.gnupg.programs import GnuPG
from pinfold.errors import PinfoldError


def main(folder: Path) -> None:
    line, ended = _take_standard_streams(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    gnupg, version, path, listener = GnuPG(folder.parent), "2.2.0", None, None
    with ExitStack() as stack:
        try:
            version, wanted = gnupg.version(), gnupg.socket_folder() / f"S.cks.{os.getpid()}"
            listener, path = stack.enter_context(_listening(wanted)), wanted
        except (OSError, PinfoldError) as error:
            failures.record(folder, error)
        shared = Shared(folder, Logins(folder), version, path, ended.set)
        if listener:
            threading.Thread(target=_accept, args=(listener, shared), daemon=True).start()
        threading.Thread(target=_first, args=(line, shared), daemon=True).start()
        ended.wait()


def _take_standard_streams() -> Line:
    """Nothing else that prints, here or in a child, can then reach the agent."""
    line = Line(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    with open(os.devnull, "r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    return line


@contextmanager
def _listening(path: Path) -> Iterator[socket.socket]:
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.fsencode(path))
        try:
            path.chmod(0o600)
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _first(line: Line, shared: Shared) -> None:
    try:
        Conversation(line, shared).run()
    finally:
        shared.stop()


def _accept(listener: socket.socket, shared: Shared) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(
                target=_further, args=(listener.accept()[0], shared), daemon=True
            ).start()


def _further(connection: socket.socket, shared: Shared) -> None:
    with (
        suppress(OSError),
        connection,
        connection.makefile("rb") as incoming,
        connection.makefile("wb") as outgoing,
    ):
        Conversation(Line(incoming, outgoing), shared).run()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
