"""What a client holds: the roster, a way to the provider, and a few private notes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from pinfold.common.encoding import Bytes32, Format, Malformed, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import Refused
from pinfold.hardware.vault import Vault
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Opening
from pinfold.safetypin.envelope import Series, account_of
from pinfold.safetypin.roster import Roster

T = TypeVar("T")
_Reply = TypeVar("_Reply", bound=m.Reply)


class OpenAttempt(Record):
    """With this and the answers that the provider keeps, the backup opens. Erase it promptly."""

    opening: Opening
    reply_secret: Bytes32

    def __repr__(self) -> str:
        return "OpenAttempt(...)"


SERIES = Format[Series]("client's record of its series", Series)
ATTEMPT = Format[OpenAttempt]("client's record of an attempt", OpenAttempt)


@dataclass(frozen=True)
class Client:
    engine: Engine
    roster: Roster
    provider: m.Connection
    vault: Vault
    rng: Random

    def ask(
        self, request: m.Request, expected: type[_Reply], upload: Iterable[bytes] = ()
    ) -> _Reply:
        sent = m.REQUEST.encode(request)
        try:
            received = self.provider.call(sent, upload)
            reply = m.REPLY.decode(received)
        except Malformed as error:
            raise Refused(str(error)) from None
        self.engine.meter.count_exchange(received=len(received), sent=len(sent))
        if not isinstance(reply, expected):
            raise Refused("the provider answered another question than the one asked")
        return reply

    def notes(self, user: str) -> "Notes":
        account = account_of(self.engine, self.roster, user)
        return Notes(self.vault, account, self.roster.parameters.guesses)


@dataclass(frozen=True)
class Notes:
    """One user's part of the vault."""

    vault: Vault
    account: bytes
    guesses: int

    def read(self, name: str, kind: Format[T]) -> T | None:
        data = self.vault.read(f"{self.account.hex()}.{name}")
        return None if data is None else kind.load(data)

    def write(self, name: str, kind: Format[T], value: T) -> None:
        self.vault.write(f"{self.account.hex()}.{name}", kind.encode(value))

    def erase(self, name: str) -> None:
        self.vault.erase(f"{self.account.hex()}.{name}")

    def attempts(self) -> list[OpenAttempt]:
        return [kept for n in range(self.guesses) if (kept := self.read(f"attempt{n}", ATTEMPT))]

    def keep_attempt(self, attempt: OpenAttempt) -> None:
        self.write(f"attempt{attempt.opening.number % self.guesses}", ATTEMPT, attempt)

    def erase_attempt(self, number: int) -> None:
        self.erase(f"attempt{number % self.guesses}")

    def erase_attempts(self) -> None:
        for number in range(self.guesses):
            self.erase_attempt(number)
