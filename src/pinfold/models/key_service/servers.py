"""The three systems, served apart from their clients. `python -m` this runs one host."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pinfold.errors import PinfoldError
from pinfold.models.key_service import PLAIN, SCALETRUST, STRAWMAN
from pinfold.scaletrust import Service, folder, limits
from pinfold.scaletrust.plain import plain_service

# The strawman is ScaleTrust's own host, behind a door that lets in one request at a time.
_WIDTHS = {
    "plain": {PLAIN: limits.MAX_ROUND},
    "service": {SCALETRUST: limits.MAX_ROUND, STRAWMAN: 1},
}


@contextmanager
def served(empty: Path) -> Iterator[dict[str, str]]:
    """Gives each system's URL."""
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(_started(empty / name)) for name in _WIDTHS}
        urls = {
            system: host.stdout.readline().strip() if host.stdout else ""
            for name, host in hosts.items()
            for system in _WIDTHS[name]
        }
        if not all(urls.values()):
            raise PinfoldError("a key service that was to be measured did not start")
        yield urls


def _started(place: Path) -> subprocess.Popen[str]:
    command, pipe = [sys.executable, "-m", __name__, str(place)], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, start_new_session=True)


def _serve(place: Path) -> None:
    """Until standard input ends."""
    from pinfold.scaletrust.server import Backend, app
    from pinfold.service.server import running

    with ExitStack() as stack:
        if PLAIN in (widths := _WIDTHS[place.name]):
            host: Backend = stack.enter_context(plain_service(place))
        else:
            Service.create(place)
            host = stack.enter_context(folder.opened(place))
        for width in widths.values():
            server = running(app(host, place, 10**9, width), "127.0.0.1", 0, None, None)
            print(stack.enter_context(server), flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
