"""What a host does, and when, with two requests to sign that reach it at the same moment."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from pinfold.models.key_service import SCALETRUST, STRAWMAN
from pinfold.models.timing import seconds
from pinfold.scaletrust import Service, Tenant, folder
from pinfold.scaletrust.host import Host
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.session import Session, checked
from pinfold.scaletrust.tenant_file import Contents

KEYS, SIGN, MARK, AUDIT = ACTIVITIES = "Pad and keys", "Signature", "Mark", "Log's verification"
_ACTIVITY = {F.SIGN: SIGN, F.EXTERNAL_LOG: MARK}
_WAIT_SECONDS = 60


class Span(NamedTuple):
    session: int  # with the HSM, from 1. The log's is 0
    activity: str
    start: float
    end: float


@dataclass(frozen=True)
class Timeline:
    seconds: float
    spans: list[Span]


@dataclass(frozen=True)
class Pairs:
    timelines: dict[str, Timeline]  # each system's median
    parsing: float  # seconds, to read one entry of the log


class _Door:
    """A link that holds each message back until the other tenant's has come."""

    def __init__(self, host: Host) -> None:
        self.system, self._host, self.attest = SCALETRUST, host, host.attest
        self._arrivals, self._replies = list[bytes](), dict[bytes, bytes]()
        self._both = threading.Barrier(2, self._process, _WAIT_SECONDS)

    def call(self, arrival: bytes) -> bytes:
        self._arrivals.append(arrival)
        self._both.wait()
        return self._replies.pop(arrival)

    def session(self, own: Contents) -> Session:
        return Session(self, checked(self, None, None), own.tenant, own.token, create=False)

    def _process(self) -> None:
        both, self._arrivals = self._arrivals, []
        for group in [both] if self.system == SCALETRUST else [[each] for each in both]:
            self._replies.update(zip(group, self._host.process(group), strict=True))


class _Stopwatch:
    def __init__(self, host: Host) -> None:
        self._calls: list[tuple[str, tuple[Any, ...], float, float]] = []
        for name in ("command", "read_log", "verify"):
            setattr(host.line, name, self._timed(name, getattr(host.line, name)))

    def time(self, action: Callable[[], object]) -> Timeline:
        self._calls.clear()
        zero, spans, wires = perf_counter(), [], dict[object, int]()
        whole = seconds(action)
        for name, arguments, start, end in list(self._calls):
            session, activity = 0, AUDIT
            if name == "command":
                session = wires.setdefault(arguments[0], len(wires) + 1)
                activity = _ACTIVITY.get(arguments[1].function, KEYS)
            spans.append(Span(session, activity, start - zero, end - zero))
        return Timeline(whole, spans)

    def _timed(self, name: str, method: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            start, result = perf_counter(), method(*arguments)
            self._calls.append((name, arguments, start, perf_counter()))
            return result

        return call


def pairs(empty: Path, runs: int) -> Pairs:
    """Each signature restores its RSA key, and is audited before it is given out."""
    files, found = (empty / "a", empty / "b"), {SCALETRUST: list[Timeline](), STRAWMAN: []}
    with Service.create(empty / "service") as service, ThreadPoolExecutor(2) as threads:
        for file in files:
            service.create_vhsm(file).generate_key_pair("key", "rsa2048")
        host = service._link()
        assert isinstance(host, Host)
        door, stopwatch = _Door(host), _Stopwatch(host)
        tenants = [Tenant(file, door.session, batch=1) for file in files]

        def sign() -> None:
            list(threads.map(lambda tenant: tenant.sign("key", b""), tenants))

        sign()
        for door.system in [*found] * runs:
            found[door.system].append(stopwatch.time(sign))
    entries: list[object] = []
    reading = seconds(lambda: entries.extend(folder.log_entries(empty / "service")))
    middle = {s: sorted(each, key=lambda t: t.seconds)[runs // 2] for s, each in found.items()}
    return Pairs(middle, reading / len(entries))
