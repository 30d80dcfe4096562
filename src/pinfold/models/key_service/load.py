"""Clients that each send one application's requests back to back, as ApacheBench does."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TypeVar

from pinfold.common import randomness
from pinfold.common.temporary import temporary_folder
from pinfold.models.key_service import BATCH, PLAIN, SYSTEMS
from pinfold.models.key_service.servers import served
from pinfold.models.timing import seconds
from pinfold.scaletrust import Service, Tenant
from pinfold.scaletrust.apps import at_rest
from pinfold.scaletrust.apps.calls import Keys
from pinfold.scaletrust.apps.keyless import KeyServer
from pinfold.scaletrust.apps.tokens import Issuer
from pinfold.scaletrust.links import Http
from pinfold.scaletrust.messages import KeyType
from pinfold.scaletrust.plain import PlainTenant

T = TypeVar("T")
R = TypeVar("R")
Request = Callable[[], object]
Client = Tenant | PlainTenant


@dataclass(frozen=True)
class Application:
    key: KeyType  # which is also the key's name
    request: Callable[[Keys, str], Request]


def _handshake(keys: Keys, name: str) -> Request:
    """What TLS 1.2 signs: two nonces, and a point on P-256 with its header."""
    server = KeyServer(keys, name)
    return lambda: server.sign(hashlib.sha256(randomness.system(32 + 32 + 69)).digest())


KEYLESS, JWT = "Keyless SSL", "JWT signing"
APPLICATIONS = {
    KEYLESS: Application("rsa2048", _handshake),
    JWT: Application("p256", lambda k, n: partial(Issuer(k, n).issue, {"sub": "alice"})),
    "DB key provisioning": Application("aes", lambda k, n: partial(k.generate_data_key, n)),
    "Key encryption at rest": Application(
        "aes", lambda k, n: lambda: at_rest.protect(k, n, randomness.system(32))
    ),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    latencies: list[float]

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds


class Bed:
    """Each client has a connection and a session of its own, and is one of so many `tenants`."""

    def __init__(self, place: Path, urls: dict[str, str], keep: ExitStack, tenants: int) -> None:
        self.place, self._urls, self._keep, self._tenants = place, urls, keep.enter_context, tenants
        self._clients: dict[tuple[str, int], Client] = {}
        self._made: set[tuple[bool, int, str]] = set()

    def compare(
        self, name: str, clients: int, requests: int, runs: int, systems: Sequence[str] = SYSTEMS
    ) -> dict[str, list[Run]]:
        """The systems take turns. The clients share the `requests` of a run, rounding up."""
        application, each = APPLICATIONS[name], -(-requests // clients)
        tenants = {system: self._ready(system, clients, application.key) for system in systems}
        found: dict[str, list[Run]] = {system: [] for system in systems}
        for _ in range(runs):
            for system in systems:
                found[system].append(_run(tenants[system], application, each))
        return found

    def _ready(self, system: str, count: int, key: KeyType) -> list[Client]:
        """Each tenant's first client makes its key, unless that has been done."""

        def make_key(number: int) -> None:
            client = self._client(system, number)
            if (made := (system == PLAIN, number, key)) not in self._made:
                client.generate_key(key) if key == "aes" else client.generate_key_pair(key, key)
                self._made.add(made)

        _together(make_key, range(min(count, self._tenants)))
        return [self._client(system, number) for number in range(count)]

    def _client(self, system: str, number: int) -> Client:
        if (system, number) not in self._clients:
            self._clients[system, number] = self._connected(system, number % self._tenants)
        return self._clients[system, number]

    def _connected(self, system: str, tenant: int) -> Client:
        url, file = self._urls[system], self.place / str(tenant)
        if system != PLAIN:
            service = self._keep(Service(url))
            return (service.tenant if file.exists() else service.create_vhsm)(file, batch=BATCH)
        client = PlainTenant(self._keep(closing(Http(url, ""))), file.name)
        if isinstance(first := self._clients.get((system, tenant)), PlainTenant):
            client.known = first.known
        return client


@contextmanager
def bed(tenants: int) -> Iterator[Bed]:
    with temporary_folder() as place, served(place) as urls, ExitStack() as resources:
        yield Bed(place, urls, resources, tenants)


def _run(tenants: list[Client], application: Application, each: int) -> Run:
    requests = [application.request(tenant, application.key) for tenant in tenants]

    def warm_up(place: int) -> None:
        """The batches are staggered, so that a short run has its share of restores and audits."""
        used, tenant = (2 * place + 1) * BATCH // (2 * len(tenants)), tenants[place]
        if isinstance(tenant, Tenant) and application.key != "aes":
            tenant._opened().batches.clear()  # so that it starts a new one
            tenant.sign_all(application.key, [b""] * (used if used + each > BATCH else 1))
        else:
            requests[place]()

    _together(warm_up, range(len(tenants)))
    start = perf_counter()
    latencies = _together(lambda request: [seconds(request) for _ in range(each)], requests)
    return Run(perf_counter() - start, [one for own in latencies for one in own])


def _together(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    items = list(items)
    with ThreadPoolExecutor(max(1, len(items))) as threads:
        return list(threads.map(job, items))
