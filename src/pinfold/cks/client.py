"""A client's end of the channel. It checks the enclave before it sends anything (section 4.1)."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from pinfold.cks import channel, errors, limits
from pinfold.cks import messages as m
from pinfold.cks.attestation import Attested, Report, S, attested
from pinfold.cks.errors import BackedOff, BadQuote, StaleQuote, WrongPassword
from pinfold.cks.links import Link
from pinfold.common import randomness
from pinfold.common.encoding import Malformed
from pinfold.common.refusals import errors_in, one_line, rebuilt
from pinfold.errors import InputError, Refused, TooLarge
from pinfold.hardware.enclave import trust

PROGRAM = "pinfold.cks.enclave.program:KeyStore"
ROUNDS = 600_000
_TRIES = 3
_REPLY = msgspec.json.Decoder(m.Reply)

A = TypeVar("A", bound=m.Answer)


def stretch(user: str, password: bytes, rounds: int = ROUNDS) -> bytes:
    """PBKDF2, which browsers have. It slows only someone who has broken into the enclave."""
    return hashlib.pbkdf2_hmac("sha256", password, b"pinfold/cks/password" + user.encode(), rounds)


def checked(
    encoded: bytes, kind: type[S], fingerprint: str | None, enclave: str | None
) -> Attested[S]:
    """With no `fingerprint`, any store will do. With no `enclave`, any of Pinfold's."""
    found = attested(encoded, kind)
    charter = found.said.charter
    trust.check(PROGRAM, found.measurement, enclave, "store")
    if len(charter.instances) != charter.size:
        raise BadQuote("the quote is from before the store met its peers")
    if fingerprint not in (None, charter.fingerprint):
        raise BadQuote(
            f"this is another store: its fingerprint is {charter.fingerprint}, not {fingerprint}"
        )
    return found


@dataclass
class Client:
    link: Link
    fingerprint: str | None = None  # the first quote fixes it
    enclave: str | None = None
    patience: float = 0  # the longest back-off to wait out, in seconds
    rounds: int = ROUNDS
    rng: randomness.Random = randomness.system
    now: Callable[[], float] = time.time
    sleep: Callable[[float], object] = time.sleep
    _report: Attested[Report] | None = None

    def report(self) -> Attested[Report]:
        return self._report or self.attest()[1]

    def attest(self) -> tuple[bytes, Attested[Report]]:
        evidence = self.link.attest()
        self._report = report = checked(evidence, Report, self.fingerprint, self.enclave)
        self.fingerprint = report.said.charter.fingerprint
        return evidence, report

    def ask(self, login: m.Login, request: m.Request, kind: type[A]) -> A:
        id, patience = self.rng(4), self.patience
        reply = self._exchange(id, login, request)
        while isinstance(reply, m.Refusal) and reply.error == BackedOff.__name__:
            if reply.seconds > patience:
                break
            patience -= max(1, reply.seconds)
            self.sleep(reply.seconds)
            reply = self._exchange(id, login, request)
        if isinstance(reply, m.Refusal):
            error = rebuilt(reply.error, reply.message, errors_in(errors))
            if isinstance(error, WrongPassword | BackedOff):
                error.seconds = reply.seconds
            raise error
        if not isinstance(reply, kind):
            raise Refused("the enclave's reply is of the wrong kind")
        return reply

    def seal(self, id: bytes, login: m.Login, request: m.Request) -> tuple[bytes, bytes]:
        """The request, and the key to its reply."""
        report = self.report()
        try:
            call = channel.padded(msgspec.json.encode(m.Call(id, int(self.now()), login, request)))
        except (TypeError, UnicodeError, OverflowError) as error:
            raise InputError(f"the request is not valid: {error!s:.100}") from None
        try:
            sealed = channel.Channel(report.data).seal(report.said.channel_key, call, self.rng)
        except ValueError:
            raise BadQuote("the quote's channel key is no point") from None
        if len(sealed[0]) > limits.MAX_REQUEST:
            raise TooLarge(f"the request is over the limit of {limits.MAX_REQUEST:,} bytes")
        return sealed

    def _exchange(self, id: bytes, login: m.Login, request: m.Request) -> m.Reply:
        tries_left = _TRIES
        while True:
            sealed, key = self.seal(id, login, request)
            try:
                return open_reply(key, self.link.call(sealed))
            except StaleQuote:
                self._report, tries_left = None, tries_left - 1
                if not tries_left:
                    raise


def open_reply(key: bytes, sealed: bytes) -> m.Reply:
    try:
        reply: m.Reply = _REPLY.decode(channel.open_reply(key, sealed))
    except (Malformed, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused(f"{one_line(error)}; the request may have been carried out") from None
    return reply
