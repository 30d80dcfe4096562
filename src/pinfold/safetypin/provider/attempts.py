"""Users' attempts in the log: their accounts, their histories, and the evidence that HSMs want."""

from dataclasses import dataclass
from itertools import count

from pinfold.common.encoding import Bytes32, Format
from pinfold.engines.engine import Engine
from pinfold.errors import Conflict, InputError
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives import ecdsa, multisig
from pinfold.primitives.merkle_dictionary import Entry
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin import series
from pinfold.safetypin.attempt import (
    Attempt,
    Endorsed,
    Endorsement,
    Evidence,
    endorsed_statement,
    entry_of,
    identifier_of,
)
from pinfold.safetypin.errors import AttemptPending
from pinfold.safetypin.provider.log import Log, Submitted

NAMING_SECRET = Format[bytes]("provider's naming key", Bytes32)
_ENDORSEMENT = Format[Endorsement]("auditor's endorsement", Endorsement)


@dataclass
class Attempts:
    engine: Engine
    store: BlockStore
    log: Log

    def account_signature(self, user: str) -> bytes:
        roster = self.log.roster
        if roster.naming_key is None:
            raise InputError("this deployment's identifiers are not opaque")
        secret = int.from_bytes(NAMING_SECRET.load(self.store.get("naming")))
        named = series.named_account(self.engine, roster.deployment, user)
        return multisig.sign(self.engine, secret, named)

    def account(self, user: str, lane: m.Lane = m.Lane.GUESSES) -> bytes:
        engine, roster = self.engine, self.log.roster
        if roster.naming_key:
            account = series.opaque_account(engine, self.account_signature(user))
        else:
            account = series.named_account(engine, roster.deployment, user)
        return series.salt_account(engine, account) if lane == m.Lane.SALT_FETCHES else account

    def made(self, account: bytes, period: int) -> list[Submitted]:
        """An account's attempts, in order, with any that are still queued."""
        found: list[Submitted] = []
        for number in count():
            identifier = identifier_of(self.engine, account, period, number)
            if (submitted := self.log.submitted(period, identifier)) is None:
                break
            found.append(submitted)
        return found

    def guesses_left(self, of: series.Series) -> int:
        period = self.log.tip().head.period
        return of.guesses_left(period, len(self.made(of.account, period)))

    def is_submitted(self, account: bytes, request: m.LogAttempt) -> bool:
        """False if the attempt is new, and its number is the next. Raises Conflict if neither."""
        period = self.log.tip().head.period
        if request.period != period:
            raise Conflict("the log has just been collected; try again")
        made = [submitted.value for submitted in self.made(account, period)]
        if request.number == len(made):
            return False
        if made[request.number : request.number + 1] != [request.commitment]:
            raise Conflict("another attempt has just used this guess; try again")
        return True

    def entry(self, account: bytes, request: m.LogAttempt) -> Entry:
        identifier = identifier_of(self.engine, account, request.period, request.number)
        return Entry(identifier, request.commitment)

    def history(self, account: bytes, beyond: int = 0) -> m.History | m.Pending:
        tip = self.log.tip()
        head, made = tip.head, self.made(account, tip.head.period)
        if made and made[-1].place >= tip.logged:
            return m.Pending()
        log = self.log.dictionary(head.period, head.digest)
        numbers = range(len(made) + 1 + beyond)
        lookups = (
            log.look_up(identifier_of(self.engine, account, head.period, n)) for n in numbers
        )
        return m.History(tuple(lookups), self.log.certificate(head.epoch) if head.epoch else None)

    def evidence(self, attempt: Attempt) -> Evidence | None:
        """None if the attempt is in no log that the HSMs still honour."""
        head, entry = self.log.tip().head, entry_of(self.engine, attempt)
        digest = {head.period: head.digest, head.period - 1: head.sealed}.get(attempt.period)
        proof = (
            self.log.dictionary(attempt.period, digest).prove_includes(entry) if digest else None
        )
        if proof is None:
            return None
        auditors = attempt.opening.binding.series.policy.auditors
        endorsed = [e for key in auditors if (e := self.endorsed(key, attempt.period, entry))]
        if len(endorsed) < len(auditors):
            raise AttemptPending("an external auditor has yet to sign the log; try again")
        return Evidence(proof, tuple(endorsed))

    def endorsement(self, auditor: bytes, period: int) -> Endorsement | None:
        data = self.store.get(f"endorsement/{auditor.hex()}/{period}")
        return _ENDORSEMENT.load(data) if data else None

    def endorsed(self, auditor: bytes, period: int, entry: Entry) -> Endorsed | None:
        if (endorsement := self.endorsement(auditor, period)) is None:
            return None
        proof = self.log.dictionary(period, endorsement.digest).prove_includes(entry)
        return None if proof is None else Endorsed(endorsement, proof)

    def endorse(self, request: m.Endorse) -> None:
        """Keeps an auditor's latest word on each period, if some user has chosen that auditor."""
        name, endorsement = request.auditor.hex(), request.endorsement
        statement = endorsed_statement(
            self.engine, self.log.roster.deployment, request.period, endorsement.digest
        )
        if not ecdsa.verify(self.engine, request.auditor, statement, endorsement.signature):
            raise InputError("the auditor's signature is not valid")
        epoch = self.log.epoch_of(request.period, endorsement.digest)
        if epoch is None:
            raise InputError("the auditor has signed a digest that is not of this log")
        held = self.endorsement(request.auditor, request.period)
        held_epoch = self.log.epoch_of(request.period, held.digest) if held else None
        if self.store.get(f"auditor/{name}") is not None and epoch > (held_epoch or 0):
            key = f"endorsement/{name}/{request.period}"
            self.store.write({key: _ENDORSEMENT.encode(endorsement)})


def designating(auditors: tuple[bytes, ...]) -> Changes:
    return {f"auditor/{key.hex()}": b"" for key in auditors}
