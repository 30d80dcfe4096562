"""`cks.serve` and `cks.serve_time`, which can be imported without the `service` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.cks import folder
from pinfold.common.numbers import check_whole
from pinfold.hardware.enclave.home import announced
from pinfold.hardware.enclave.trust import read_hash
from pinfold.service import require_extra
from pinfold.service.places import Place, folder_of


@contextmanager
def serve(
    store: Place,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    tls_certificate: Place | None = None,
    tls_key: Place | None = None,
    requests_per_minute: int = 6000,
    closed: bool = False,
    anchor_dir: Place | None = None,
    enclave: str | None = None,
) -> Iterator[str]:
    """Serves a store and its web page until the block ends, and gives its URL.

    The rate is for each address. A `closed` store takes no new users.
    """
    require_extra()
    from pinfold.cks.page import document
    from pinfold.cks.server import Service
    from pinfold.service.server import running

    check_whole("requests_per_minute", requests_per_minute, 1, 10**9)
    path = folder_of(store, "what is served")
    anchor_path = None if anchor_dir is None else folder_of(anchor_dir, "an anchor")
    trusted = read_hash(enclave, "a measurement")
    with folder.opened(path, anchor_path, trusted) as instance:
        instance.closed = closed
        service = Service(instance, bool(folder.read_header(path).peers), requests_per_minute)
        app = service.app(path, document.served(trusted))
        with (
            running(app, host, port, tls_certificate, tls_key, believe_proxy=False) as url,
            announced(path, url),
        ):
            yield url


@contextmanager
def serve_time(
    key_file: Place,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    tls_certificate: Place | None = None,
    tls_key: Place | None = None,
    requests_per_minute: int = 6000,
) -> Iterator[str]:
    """Serves this machine's time, signed with the key in `key_file`, which is made if missing."""
    require_extra()
    from pinfold.cks.time_server import app
    from pinfold.service.server import running

    check_whole("requests_per_minute", requests_per_minute, 1, 10**9)
    server = app(Path(key_file), requests_per_minute)
    with running(server, host, port, tls_certificate, tls_key, believe_proxy=False) as url:
        yield url
