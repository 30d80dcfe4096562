"""`scaletrust.serve`, which can be imported without the `service` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from pinfold.common.numbers import check_whole
from pinfold.hardware.enclave.home import announced
from pinfold.hardware.enclave.trust import read_hash
from pinfold.scaletrust import folder
from pinfold.service import require_extra
from pinfold.service.places import Place, folder_of


@contextmanager
def serve(
    directory: Place,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    tls_certificate: Place | None = None,
    tls_key: Place | None = None,
    requests_per_minute: int = 120_000,
    closed: bool = False,
    enclave: str | None = None,
) -> Iterator[str]:
    """Serves until the block ends, and gives the URL.

    The rate is for each address. A `closed` service takes no new tenants.
    """
    require_extra()
    from pinfold.scaletrust.server import app
    from pinfold.service.server import running

    check_whole("requests_per_minute", requests_per_minute, 1, 10**9)
    path = folder_of(directory, "what is served")
    with folder.opened(path, read_hash(enclave, "a measurement")) as own:
        own.closed, server = closed, app(own, path, requests_per_minute)
        with (
            running(server, host, port, tls_certificate, tls_key, believe_proxy=False) as url,
            announced(path, url),
        ):
            yield url
