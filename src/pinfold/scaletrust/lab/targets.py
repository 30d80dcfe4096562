"""The four services that can be attacked, behind one interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.hardware import softhsm
from pinfold.scaletrust import folder
from pinfold.scaletrust.host import Host
from pinfold.scaletrust.hsm.factory import Token
from pinfold.scaletrust.hsm.log_formats import FORMATS
from pinfold.scaletrust.lab.strawman import Strawman
from pinfold.scaletrust.line import Line
from pinfold.scaletrust.plain import PlainHost, PlainTenant
from pinfold.scaletrust.service import Service
from pinfold.scaletrust.tenant import Tenant

TARGETS = {"scaletrust": "digests", "luna": "luna", "strawman": "luna", "plain": "luna"}
"""With the format of each one's log."""

Client = Tenant | PlainTenant


class Target(ABC):
    """It serves one scene after another, each with tenants of its own."""

    def __init__(self, name: str, line: Line) -> None:
        self.name, self.line, self.form = name, line, FORMATS[TARGETS[name]]
        self.offset = 0  # in the log, where this scene began

    def begin(self) -> None:
        while page := self.line.read_log(self.offset):
            self.offset += len(page)

    def resume(self) -> None:  # noqa: B027
        """Once the insider has left."""

    @abstractmethod
    def tenant(self, name: str, batch: int = 1) -> Client: ...

    @abstractmethod
    def audit(self, client: Client) -> None:
        """Has the log read up to now, if this service reads it."""

    @abstractmethod
    def alarms(self, client: Client, after: int) -> list[str]:
        """About the entries that follow this one."""


class ScaleTrust(Target):
    def __init__(self, name: str, service: Service, files: Path) -> None:
        host = service._link()
        assert isinstance(host, Host)
        super().__init__(name, host.line)
        self.host, self._service, self._files, self._numbers = host, service, files, count()

    def tenant(self, name: str, batch: int = 1) -> Tenant:
        file = self._files / f"{name}-{next(self._numbers)}.json"
        return self._service.create_vhsm(file, batch=batch)

    def audit(self, client: Client) -> None:
        self.alarms(client, 0)

    def alarms(self, client: Client, after: int) -> list[str]:
        assert isinstance(client, Tenant)
        return [f"entry {each.entry}: {each.what}" for each in client.audit() if each.entry > after]


class Baseline(Target):
    def begin(self) -> None:
        super().begin()
        is_plain = self.name == "plain"
        self.host = (
            PlainHost(self.line) if is_plain else Strawman(self.line, self.form, self.offset)
        )

    def resume(self) -> None:
        """The strawman has no way back from an edited log, so it skips to the true one's end."""
        super().begin()
        if isinstance(self.host, Strawman):
            self.host.offset = self.offset

    def tenant(self, name: str, batch: int = 1) -> PlainTenant:
        return PlainTenant(self.host, name)

    def audit(self, client: Client) -> None:
        if isinstance(self.host, Strawman):
            self.host.audit()

    def alarms(self, client: Client, after: int) -> list[str]:
        return self.host.alarms if isinstance(self.host, Strawman) else []


@contextmanager
def started(name: str, empty: Path) -> Iterator[Target]:
    """On a new SoftHSM token in that folder."""
    empty.mkdir(mode=0o700)
    if name in ("strawman", "plain"):
        folder.install(empty, Token(None, softhsm.LABEL, 10**7), TARGETS[name])
        with closing(folder.switched_on(empty)) as line:
            yield Baseline(name, line)
    else:
        with Service.create(empty / "service", log_format=TARGETS[name]) as service:
            yield ScaleTrust(name, service, empty)


def public_key(client: Client, name: str) -> ec.EllipticCurvePublicKey:
    """As the tenant has it."""
    key = client.private_key(name).public_key()
    assert isinstance(key, ec.EllipticCurvePublicKey)
    return key
