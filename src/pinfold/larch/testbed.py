"""Devices and logs in one process, in memory, with a tap on every link. For tests and experiments.

A run replays from its seed. The clock stands still, but for 2 ms at each look.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import ServiceUnavailable
from pinfold.hardware.block_store import MemoryStore
from pinfold.hardware.vault import MemoryVault
from pinfold.larch import messages as m
from pinfold.larch.client import devices, enrolment
from pinfold.larch.client.logins import Logins
from pinfold.larch.client.session import STATE_FILE, Means, Session
from pinfold.larch.client.state import STATE, State
from pinfold.larch.client.upkeep import Upkeep
from pinfold.larch.log.service import Log
from pinfold.larch.policy import Policy

START = 1_700_000_000


class Exchange(NamedTuple):
    log: int
    request: str  # its kind
    sent: int  # bytes
    received: int
    seconds: float  # that the log took


class Device(Logins, Upkeep):
    """As a `Vault`, but for the methods that take a path."""

    def __init__(self, means: Means, state: State) -> None:
        self.means, self.store = means, MemoryVault()
        self.store.write(STATE_FILE, STATE.encode(state))

    @property
    def state(self) -> State:
        return STATE.load(self.store.read(STATE_FILE))

    @contextmanager
    def _opened(self) -> Iterator[Session]:
        yield Session(self.means, self.store, self.state)

    def session(self) -> Session:
        """For calling the protocols' steps one by one."""
        with self._session() as session:
            return session

    def add_device(self, name: str) -> "Device":
        session = self.session()
        state = devices.add(session, name, devices.spare_batches(session), backup=False)
        return Device(self.means, state)

    def stolen(self) -> "Device":
        """A thief's copy."""
        return Device(self.means, self.state)


class Testbed:
    """`on_request` and `on_reply` see each message, with its log's number, and may replace it."""

    __test__ = False

    def __init__(
        self,
        logs: int = 1,
        threshold: int = 1,
        *,
        presignatures: int = 20,
        policy: Policy | None = None,
        engine: str = "fast",
        seed: int = 1,
        device: str = "first",
    ) -> None:
        self.now, self.address = float(START), "192.0.2.1"
        self.down: set[int] = set()
        self.exchanges: list[Exchange] = []
        self.on_request: Callable[[int, m.Request], m.Request] | None = None
        self.on_reply: Callable[[int, m.Reply], m.Reply] | None = None
        self.logs = [
            Log(new_engine(engine), MemoryStore(), seeded(seed, f"log {log}"), lambda: self.now)
            for log in range(logs)
        ]
        links = {f"log{log}": _Tap(self, log) for log in range(logs)}
        means = Means(new_engine(engine), seeded(seed, "client"), self._tick, links.__getitem__)
        state = enrolment.enroll(
            means, list(links), threshold, presignatures, policy or Policy(), device
        )
        self.device = Device(means, state)

    def stored_bytes(self, log: int = 0, what: str = "") -> int:
        """Of the values that a log keeps, or of those under one heading, such as "record"."""
        store = self.logs[log].store
        keys = [key for key in store.keys("user/") if key.split("/")[2].startswith(what)]
        return sum(len(store.get(key) or b"") for key in keys)

    def _tick(self) -> float:
        self.now += 1 / 512
        return self.now


@dataclass
class _Tap:
    bed: Testbed
    log: int

    def call(self, token: str, request: bytes) -> bytes:
        bed, log = self.bed, self.log
        if log in bed.down:
            raise ServiceUnavailable("it does not answer")
        if bed.on_request:
            call = m.CALL.decode(request)
            request = m.CALL.encode(m.Call(call.generation, bed.on_request(log, call.request)))
        start = time.perf_counter()
        reply = bed.logs[log].handle(token, request, bed.address)
        seconds, kind = time.perf_counter() - start, m.kind_of(request).__name__
        bed.exchanges.append(Exchange(log, kind, len(request), len(reply), seconds))
        return m.REPLY.encode(bed.on_reply(log, m.REPLY.decode(reply))) if bed.on_reply else reply
