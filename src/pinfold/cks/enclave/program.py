"""The enclave's interface (section 5.1). It needs no `shutdown`: a reply follows its commit."""

from contextlib import suppress
from typing import ClassVar

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.cks import channel, limits
from pinfold.cks import messages as m
from pinfold.cks.attestation import Charter, Instance, Report, attested
from pinfold.cks.enclave import dispatch
from pinfold.cks.enclave.audit_log import AuditLog
from pinfold.cks.enclave.authentication import authenticate
from pinfold.cks.enclave.batch import Batch
from pinfold.cks.enclave.clock import Clock, Time
from pinfold.cks.enclave.door import Door
from pinfold.cks.enclave.ledger import Ledger
from pinfold.cks.enclave.outside import Host
from pinfold.cks.enclave.peers import Peers
from pinfold.cks.enclave.state import Shared, State, Tries
from pinfold.cks.enclave.visit import Self
from pinfold.common.encoding import Malformed, pack
from pinfold.common.randomness import Random
from pinfold.errors import InputError, PinfoldError, Refused, TooLarge
from pinfold.hardware.enclave import evidence
from pinfold.hardware.enclave.inside import Platform, Stages
from pinfold.hardware.enclave.journal import Journal

Outcome = bytes | tuple[str, str]
"""A sealed reply, or in the clear an error's name and message."""

_CALL = msgspec.json.Decoder(m.Call)


class KeyStore:
    ECALLS: ClassVar[tuple[str, ...]] = "create", "initialize", "join", "attest", "process", "peer"

    def __init__(self, platform: Platform, host: Host, rng: Random) -> None:
        self._platform, self._host, self._rng = platform, host, rng
        self._stages = Stages()

    def create(self, size: int, time_key: bytes | None) -> None:
        """Starts an empty database, for one of `size` instances."""
        with self._stages.step("new"):
            key = channel.new_key(self._rng)
            platform = evidence.verify(self._platform.quote(b"")).platform
            charter = Charter(size, [Instance(platform, channel.point_of(key))], time_key)
            secret = key.private_numbers().private_value.to_bytes(32)
            state = State(secret, charter, Shared((0, 0), self._rng(32), Time(), []))
            journal = Journal(self._platform, self._host, self._rng)
            journal.commit(pack(state), {})
            self._start(journal, msgspec.msgpack.decode(pack(state), type=State))

    def initialize(self) -> bool:
        """Unseals the database. Returns whether the instances have met."""
        with self._stages.step("new"):
            journal = Journal(self._platform, self._host, self._rng)
            self._start(journal, msgspec.msgpack.decode(journal.load(), type=State))
            return self._is_whole()

    def join(self, others: list[bytes]) -> None:
        """Fixes the charter, from the evidence of each other instance (section 8.5)."""
        with self._stages.step("ready"):
            ledger, own = self._ledger, attested(self._door.evidence(), Report)
            charter, instances = own.said.charter, set(own.said.charter.instances)
            for other in (attested(each, Report) for each in others):
                theirs = other.said.charter
                if other.measurement != own.measurement:
                    raise Refused("a peer runs another enclave")
                if (theirs.size, theirs.time_key) != (charter.size, charter.time_key):
                    raise Refused("a peer was made with another number of peers, or time server")
                instances.update(each for each in theirs.instances if each.key == other.said.key)
            if self._is_whole() or len({each.key for each in instances}) != charter.size:
                raise Refused(
                    f"the store is for {charter.size} different instances, which meet once"
                )
            ordered = sorted(instances, key=lambda each: each.key)
            ledger.state.charter = Charter(charter.size, ordered, charter.time_key)
            ledger.journal.commit(pack(ledger.state), {})
            self._start(ledger.journal, ledger.state)

    def attest(self) -> bytes:
        with self._stages.step("ready"):
            return self._door.evidence()

    def peer(self, message: bytes) -> bytes | None:
        with self._stages.step("ready"):
            self._clock.follow(self._ledger.state.shared.time)
            return self._ledger.answer(message)

    def process(self, requests: list[bytes], closed: bool) -> list[Outcome]:
        """Answers a batch, with two commits in all.

        The first holds the passwords, before any is checked. Otherwise the host could tell a right
        one by what is written, and cut the power to take back a wrong one.
        """
        with self._stages.step("ready"):
            if len(requests) > limits.MAX_BATCH:
                raise TooLarge(f"a batch has at most {limits.MAX_BATCH} requests")
            self._door.sweep()
            outcomes, calls = list[Outcome](), list[tuple[int, bytes, m.Call]]()
            for place, request in enumerate(requests):
                opened = self._open(request)
                if isinstance(opened[1], m.Call):
                    calls.append((place, opened[0], opened[1]))
                    outcomes.append(b"")
                else:
                    outcomes.append(opened[1])
            if calls:
                replies = self._answer([call for _, _, call in calls], closed)
                for (place, key, _), reply in zip(calls, replies, strict=True):
                    outcomes[place] = channel.seal_reply(key, reply)
            return outcomes

    def _open(self, request: bytes) -> tuple[bytes, m.Call | Outcome]:
        try:
            if len(request) > limits.MAX_REQUEST:
                raise TooLarge(f"the request is over the limit of {limits.MAX_REQUEST:,} bytes")
            message, key = self._door.open(request)
        except Malformed as error:
            return b"", ("InputError", str(error))
        except PinfoldError as error:
            return b"", (type(error).__name__, str(error))
        try:
            return key, _CALL.decode(message)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            refusal = m.Refusal(InputError.__name__, f"the request is not valid: {error!s:.200}")
            return key, channel.seal_reply(key, msgspec.json.encode(refusal))

    def _answer(self, calls: list[m.Call], closed: bool) -> list[bytes]:
        ledger = self._ledger
        try:
            self._commit_tries(calls)
            shared = ledger.state.shared
            log = AuditLog(self._host, shared.secret, self._rng)
            batch = Batch(ledger.journal.table, shared, log)
            for unfinished in shared.tries[:-1]:
                for login, resets in unfinished.logins:
                    with suppress(PinfoldError):
                        authenticate(batch, unfinished.time, login, resets)
            replies = dispatch.answer_all(self._here, batch, calls, closed)
            shared.tries = []
            if not ledger.commit(*batch.close()):
                raise _Outvoted(
                    "the store lost its peers in this request, which may yet take effect"
                )
        except _Outvoted as error:
            return [dispatch.unavailable(str(error))] * len(calls)
        return replies

    def _commit_tries(self, calls: list[m.Call]) -> None:
        """An instance that is deposed finds that out only by trying."""
        ledger = self._ledger
        logins = [
            (call.login, isinstance(call.request, m.NEED_RESET_PASSWORD))
            for call in calls
            if not isinstance(call.request, m.CreateUser)
        ]
        for _ in range(3 if self._is_whole() else 0):
            if not (ledger.state.leads or ledger.take_over()):
                continue
            shared = ledger.state.shared
            self._clock.advance(shared.time)
            if not shared.time.now:
                raise _Outvoted("the store has not yet heard from its time server")
            shared.tries.append(Tries(msgspec.structs.replace(shared.time), logins))
            if ledger.commit({}, {}):
                return
            shared.tries.pop()
            if ledger.state.leads:
                break
        size = ledger.state.charter.size
        raise _Outvoted(f"the store needs {size // 2 + 1} of its {size} instances, and has fewer")

    def _start(self, journal: Journal, state: State) -> None:
        key = ec.derive_private_key(int.from_bytes(state.key), channel.CURVE)
        platform, host, rng, charter = self._platform, self._host, self._rng, state.charter
        self._here = Self(platform, rng, key, charter)
        self._door = Door(self._here)
        self._clock = Clock(platform, host, rng, state.mark, charter.time_key)
        self._ledger = Ledger(journal, state, host, Peers(host, rng, key, charter), rng)

    def _is_whole(self) -> bool:
        return len(self._here.charter.instances) == self._here.charter.size


class _Outvoted(Exception):
    """The batch cannot be answered now, and the enclave can go on."""
