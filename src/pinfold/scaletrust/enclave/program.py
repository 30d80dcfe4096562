"""The enclave's interface. TLS ends here."""

import ssl
from contextlib import suppress
from typing import ClassVar

import msgspec

from pinfold.common.randomness import Random
from pinfold.errors import Refused, TooLarge
from pinfold.hardware.enclave.inside import Platform, Stages
from pinfold.hardware.enclave.journal import Journal
from pinfold.scaletrust import limits, tls
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.attestation import REPORT, Charter, Report
from pinfold.scaletrust.enclave import vhsm
from pinfold.scaletrust.enclave.auditor import Checkpoint
from pinfold.scaletrust.enclave.commander import Commander
from pinfold.scaletrust.enclave.outside import Host
from pinfold.scaletrust.enclave.registry import Registry, State
from pinfold.scaletrust.enclave.rounds import Rounds, send
from pinfold.scaletrust.enclave.script import Script
from pinfold.scaletrust.enclave.sessions import Session, Sessions


class KeyService:
    ECALLS: ClassVar[tuple[str, ...]] = "create", "initialize", "process", "tick"

    def __init__(self, platform: Platform, host: Host, rng: Random) -> None:
        self._platform, self._host, self._rng = platform, host, rng
        self._stages = Stages()

    def create(self, vendor: bytes) -> None:
        """Makes the vHSM key, on an HSM of the vendor that has this root key."""
        with self._stages.step("new", then="stopped"):
            id, secret = self._rng(16), self._rng(32)
            script, said = vhsm.generation(id)
            send(self._host, secret, {1: script}, None)  # the auditor needs its certificate
            if error := script.failure():
                raise error
            charter = Charter(id, vendor, vhsm.certificate(script[said].data))
            state = State(secret, charter, self._platform.counter() - 1, Checkpoint())
            registry = Registry(Journal(self._platform, self._host, self._rng), state)
            rounds = Rounds(self._host, registry, self._platform.counter())
            rounds.unaudited[1] = script
            if rounds.run([Script()]) != [None] or state.alarms:
                raise Refused("the HSM's log does not bear out the making of the vHSM key")
            registry.commit()

    def initialize(self) -> bytes:
        """Unseals the registry, and returns evidence of a report."""
        with self._stages.step("new"):
            journal = Journal(self._platform, self._host, self._rng)
            registry = Registry(journal, msgspec.msgpack.decode(journal.load(), type=State))
            rounds = Rounds(self._host, registry, self._platform.counter())
            self._commander, self._sessions = Commander(registry, rounds, self._rng), Sessions()
            report = Report(registry.state.charter, self._sessions.certificate)
            return self._platform.quote(REPORT.encode(report))

    def process(self, arrivals: list[bytes], closed: bool) -> list[bytes]:
        """Each is a connection's id and its TLS records. An empty answer ends the connection."""
        with self._stages.step("ready"):
            if len(arrivals) > limits.MAX_ROUND:
                raise TooLarge(f"a round has at most {limits.MAX_ROUND} requests")
            opened, idle = dict[bytes, tuple[int, Session, bytes]](), list[Session]()
            for place, arrival in enumerate(arrivals):
                id, records = arrival[: tls.ID_SIZE], arrival[tls.ID_SIZE : limits.MAX_REQUEST]
                if id not in opened:
                    session = self._sessions.take(id)
                    try:
                        opened[id] = place, session, session.connection.receive(records)
                    except ssl.SSLError:
                        idle.append(session)
            calls = [(session, message) for _, session, message in opened.values() if message]
            replies = iter(self._commander.answer(calls, closed))
            answers = [b""] * len(arrivals)
            for id, (place, session, message) in opened.items():
                reply = m.REPLY.encode(next(replies)) if message else b""
                with suppress(ssl.SSLError):
                    answers[place] = session.connection.send(reply)
                idle += self._sessions.put(id, session)
            self._commander.sweep(idle)
            return answers

    def tick(self) -> None:
        """Each second. If the host leaves it out, keys stay in the HSM, and are still watched."""
        with self._stages.step("ready"):
            self._commander.sweep(self._sessions.tick())
