"""`larch.serve`, which can be imported without the `service` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.common.numbers import check_whole
from pinfold.engines import new_engine
from pinfold.errors import InputError
from pinfold.larch.links import Place, address_of
from pinfold.service import require_extra


@contextmanager
def serve(
    directory: Place,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    tls_certificate: Place | None = None,
    tls_key: Place | None = None,
    requests_per_minute: int = 600,
    closed: bool = False,
    engine: str = "fast",
) -> Iterator[str]:
    """Serves a log until the block ends, and gives its URL. A missing or empty folder becomes one.

    A `closed` log enrols nobody over the network. The folder is locked only for each request, so
    vaults may go on using it directly.
    """
    require_extra()
    from pinfold.larch.server import serving

    if "://" in str(directory):
        raise InputError("a log is served from its folder, not from a URL")
    check_whole("requests_per_minute", requests_per_minute, 1, 10**9)
    new_engine(engine)  # so that a wrong name is refused before a folder is made
    path, address, tls = Path(address_of(directory)), (host, port), (tls_certificate, tls_key)
    with serving(path, engine, requests_per_minute, closed, address, tls) as url:
        yield url
