"""Signatures a second through HTTP, from many connections at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from pinfold import cks
from pinfold.cks import folder, links
from pinfold.cks.client import Client
from pinfold.errors import PinfoldError
from pinfold.models.key_store.latency import UNLIMITED
from pinfold.models.key_store.load import Load, new_store

_SECONDS = 60
_AT_ONCE = 4096  # requests that are sealed to one quote


def http_rate(users: int, operations: int, connections: int) -> float:
    """The connections are threads of the server's own process, so their work counts against it."""
    with new_store() as store, ExitStack() as stack:
        with folder.opened(store) as host:
            load = Load(host, 0)
            load.grow(users)
        url = stack.enter_context(cks.serve(store, requests_per_minute=UNLIMITED))
        load.client = Client(stack.enter_context(closing(links.Http(url, "", _SECONDS))))
        sizes = (min(_AT_ONCE, operations - at) for at in range(0, operations, _AT_ONCE))
        return operations / sum(_seconds(load, url, size, connections) for size in sizes)


def _seconds(load: Load, url: str, count: int, connections: int) -> float:
    sealed, replies = load.sealed(jobs := load.jobs(count)), [b""] * count

    def send(first: int) -> None:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=_SECONDS)) as connection:
            for place in range(first, count, connections):
                connection.request("POST", links.CALL, sealed[place][0])
                response = connection.getresponse()
                replies[place] = response.read()
                if response.status != 200:
                    raise PinfoldError(f"a measured request failed: {replies[place]!r:.200}")

    start = time.perf_counter()
    with ThreadPoolExecutor(connections) as threads:
        list(threads.map(send, range(connections)))
    taken = time.perf_counter() - start
    for job, (_, key), reply in zip(jobs, sealed, replies, strict=True):
        job.checked(key, reply)
    return taken
