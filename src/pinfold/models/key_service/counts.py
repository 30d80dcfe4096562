"""The HSM's commands for each operation, counted in its log as ScaleTrust's Table V does."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pinfold.common import randomness
from pinfold.models.key_service import BATCH, PLAIN, SCALETRUST
from pinfold.scaletrust import Service, Tenant, folder
from pinfold.scaletrust.apps import at_rest
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.hsm.log_formats import Entry
from pinfold.scaletrust.plain import PlainTenant, plain_service

SIGNING, PROVISIONING, AT_REST = "Master key signing", "Key provisioning", "Key encryption at rest"
BATCHED, SESSION = f"{BATCH} signatures in a batch", "Opening a session"
FIRST_USE = "ScaleTrust, first use"  # of a key, since the enclave started
KINDS, MARKS = ("G", "E", "S", "O"), "marks"
TABLE_V = {
    PLAIN: {SIGNING: (0, 0, 1, 0), PROVISIONING: (2, 2, 0, 1), AT_REST: (1, 2, 0, 0)},
    SCALETRUST: {SIGNING: (1, 3, 1, 4), PROVISIONING: (3, 3, 0, 5), AT_REST: (2, 4, 0, 5)},
}
_KIND = {
    **dict.fromkeys((F.GENERATE_KEY, F.GENERATE_KEY_PAIR), "G"),
    **dict.fromkeys((F.ENCRYPT, F.DECRYPT, F.WRAP_KEY, F.UNWRAP_KEY), "E"),
    F.SIGN: "S",
    F.EXTERNAL_LOG: MARKS,
}
_OPERATIONS: dict[str, Callable[[Tenant | PlainTenant], object]] = {
    SIGNING: lambda tenant: tenant.sign(SIGNING, b""),
    PROVISIONING: lambda tenant: tenant.generate_data_key(PROVISIONING),
    AT_REST: lambda tenant: at_rest.protect(tenant, AT_REST, randomness.system(32)),
}


@dataclass(frozen=True)
class Count:
    commands: tuple[int, ...]  # of each of the `KINDS`
    marks: int  # EXTERNAL_LOG entries, which the table leaves out

    @property
    def total(self) -> int:
        return sum(self.commands)


class _Tally:
    def __init__(self, entries: Callable[[], Iterator[Entry]]) -> None:
        self._entries, self.counts = entries, dict[tuple[str, str], Count]()

    @contextmanager
    def of(self, system: str, operation: str) -> Iterator[None]:
        before = len(list(self._entries()))
        yield
        found = Counter(_KIND.get(each.function, "O") for each in list(self._entries())[before:])
        self.counts[system, operation] = Count(tuple(found[k] for k in KINDS), found[MARKS])


def counted(empty: Path) -> dict[tuple[str, str], Count]:
    """By system and operation."""
    return _plain(empty / "plain") | _scaletrust(empty / "service", empty / "tenant")


def _plain(place: Path) -> dict[tuple[str, str], Count]:
    tally = _Tally(lambda: folder.entries_in(place))
    with plain_service(place) as host:
        _make_keys(tenant := PlainTenant(host, "tenant"))
        for operation, perform in _OPERATIONS.items():
            with tally.of(PLAIN, operation):
                perform(tenant)
        with tally.of(PLAIN, BATCHED):
            for _ in range(BATCH):
                tenant.sign(SIGNING, b"")
    return tally.counts


def _scaletrust(place: Path, file: Path) -> dict[tuple[str, str], Count]:
    tally = _Tally(lambda: folder.log_entries(place))
    with Service.create(place) as service:
        _make_keys(service.create_vhsm(file))
    with Service(place) as service:
        tenant, batching = service.tenant(file), service.tenant(file, batch=BATCH)
        tenant.list_keys()  # which opens its session
        for operation, perform in _OPERATIONS.items():
            for system in (FIRST_USE, SCALETRUST):
                with tally.of(system, operation):
                    perform(tenant)
        with tally.of(SCALETRUST, SESSION):
            batching._opened()
        with tally.of(SCALETRUST, BATCHED):
            for _ in range(BATCH):
                batching.sign(SIGNING, b"")
    return tally.counts


def _make_keys(tenant: Tenant | PlainTenant) -> None:
    tenant.generate_key_pair(SIGNING, "rsa2048")
    tenant.generate_key(PROVISIONING)
    tenant.generate_key(AT_REST)
