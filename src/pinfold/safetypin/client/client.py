"""What a client holds: the roster, a way to the provider, and a few private notes."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pinfold.common.encoding import Malformed
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import Refused
from pinfold.hardware.vault import Vault
from pinfold.primitives import multisig
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin import series
from pinfold.safetypin.client.notes import Notes
from pinfold.safetypin.errors import AttemptPending, RosterChurn, Unproven
from pinfold.safetypin.log_update import Epoch, follow_change
from pinfold.safetypin.roster import ROSTER, Roster

_Reply = TypeVar("_Reply", bound=m.Reply)


@dataclass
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
        received = self.provider.call(sent, upload)
        self.engine.meter.count_exchange(received=len(received), sent=len(sent))
        return reply_from(received, expected)

    def epochs_from(self, first: int) -> Sequence[Epoch]:
        return self.ask(m.GetEpochs(first), m.Epochs).epochs

    def follow_roster(self) -> None:
        """Takes up each change of the roster that the log bears out, and never goes back on one."""
        name = f"{self.roster.deployment.hex()}.roster"
        if not self.roster.config.epoch and (kept := self.vault.read(name)):
            self.roster = ROSTER.load(kept)
        before = roster = self.roster
        news = self.ask(m.GetRoster(before.config.epoch), m.RosterNews)
        if news.fingerprint != before.fingerprint():
            raise Unproven("the provider's roster is not the one that this client has pinned")
        for epoch in news.changes:
            roster = follow_change(self.engine, roster, epoch)
        if news.latest != roster.config.epoch:
            raise Unproven("the provider's roster is older than one that this client has seen")
        if news.changes:
            self.vault.write(name, ROSTER.encode(roster))
            self.roster = roster
            moved = len(set(before.serving()) ^ set(roster.serving()))
            if moved > max(1, roster.parameters.stolen):
                message = (
                    f"{moved:,} HSMs have joined or left since the roster that this client had"
                )
                warnings.warn(f"{message}; the audit lists each change", RosterChurn, stacklevel=2)

    def user(self, name: str) -> "User":
        named = series.named_account(self.engine, self.roster.deployment, name)
        account = named
        if key := self.roster.naming_key:
            signature = self.ask(m.GetAccount(name), m.AccountProof).signature
            if not multisig.verify(self.engine, key, named, signature):
                raise Unproven("the provider cannot prove which account in the log is this user's")
            account = series.opaque_account(self.engine, signature)
        return User(self, name, account, Notes(self.vault, named))

    def key_holders(self, holders: Sequence[int], cluster: Sequence[int]) -> Sequence[int]:
        """Whose slot keys to fetch: everyone's, so that the provider cannot tell the cluster."""
        return holders


@dataclass(frozen=True)
class User:
    """A client, acting for one user."""

    client: Client
    name: str
    account: bytes
    notes: Notes

    def account_in(self, lane: m.Lane) -> bytes:
        if lane == m.Lane.SALT_FETCHES:
            return series.salt_account(self.client.engine, self.account)
        return self.account

    def punctures(self, of: series.Series) -> m.Punctures:
        """On the provider's word."""
        return self.client.ask(m.CountPunctures(self.name, of), m.Punctures)


def reply_from(data: bytes, expected: type[_Reply]) -> _Reply:
    try:
        reply = m.REPLY.decode(data)
    except Malformed as error:
        raise Refused(str(error)) from None
    if isinstance(reply, expected):
        return reply
    if isinstance(reply, m.Pending):
        auditors = " and ".join(key.hex()[:16] for key in reply.auditors)
        awaited = f"auditor {auditors} to sign the log" if auditors else "the next log update"
        raise AttemptPending(f"an attempt waits for {awaited}; run this again, at no cost")
    raise Refused("the provider answered another question than the one asked")
