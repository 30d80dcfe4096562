"""A logged attempt's exchanges with its cluster (section 4.2)."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from pinfold.common.encoding import Malformed
from pinfold.engines.engine import Inauthentic
from pinfold.errors import Refused, StoreDamaged
from pinfold.primitives import channel, shamir
from pinfold.safetypin import envelope
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import claims_of, commitment_of
from pinfold.safetypin.client.attempts import SPENT
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.notes import OpenAttempt
from pinfold.safetypin.envelope import Envelope, Inner
from pinfold.safetypin.errors import BackupExpired, BackupSpent, TooFewHsms
from pinfold.safetypin.hsm_messages import Answer, Order, Reason, Refusal, Step, Terms


class WrongCluster(Exception):
    """The shares of round one do not open the envelope."""

    def __init__(self, answered: int, certain: bool) -> None:
        self.answered = answered
        self.certain = certain  # unless answers are missing, which might outvote wrong ones


@dataclass
class _Heard:
    """The authentic answers, by position, and why there are no more."""

    terms: dict[int, Terms] = field(default_factory=dict)
    shares: dict[int, bytes] = field(default_factory=dict, repr=False)
    refusals: Counter[Reason] = field(default_factory=Counter)


class Rounds:
    def __init__(self, user: User, sealed: Envelope, kept: OpenAttempt) -> None:
        self._user, self._client, self._engine = user, user.client, user.client.engine
        self._parameters = user.client.roster.parameters
        self.envelope, self.kept = sealed, kept
        self.claims = claims_of(self._engine, kept.attempt, sealed.outer)
        self.inner: Inner | None = None
        self._receipts: dict[int, Terms] = {}  # from the HSMs that are known to have punctured

    @property
    def punctured(self) -> int:
        return len(self._receipts)

    @property
    def last_epoch(self) -> int:
        """The latest log that any of them honoured before it punctured."""
        return max((terms.epoch for terms in self._receipts.values()), default=0)

    def outer_shares(self) -> dict[int, bytes]:
        """What the listed HSMs make of the outer layer, by position."""
        return self._enough(self._ask(m.RoundOne(self._user.name, self.claims), Step.DECRYPT))

    def round_one(self) -> Inner:
        """Opens the outer layer. This is where a wrong PIN shows, to the client alone."""
        shares, cluster = self.outer_shares(), self.kept.attempt.opening.cluster
        try:
            inner = envelope.open_outer(
                self._engine, self._parameters.threshold, self.envelope, shares
            )
        except (Inauthentic, Malformed):
            serving = len(set(cluster).intersection(self._client.roster.serving()))
            raise WrongCluster(len(shares), certain=len(shares) >= serving) from None
        if len(inner.shares) != len(cluster):
            raise StoreDamaged("the store is damaged: the backup's envelope is incomplete")
        self.inner = inner
        return inner

    def round_two(self) -> bytes:
        """Asks the whole cluster: t answers open the payload, but revoking it takes more."""
        request = m.RoundTwo(self._user.name, self.claims, self._orders(with_shares=True))
        return self._payload(self._ask(request, Step.PUNCTURE))

    def read(self) -> bytes:
        """Round two without the puncture, which HSMs allow only for a hidden salt."""
        request = m.ReadSalt(self._user.name, self.claims, self._orders(with_shares=True))
        return self._payload(self._ask(request, Step.READ))

    def revoke(self) -> bool:
        """Has the rest of the cluster puncture, now or on its return. True if enough have now."""
        if self.punctured < len(self.claims):
            self._ask(m.Revoke(self._user.name, self.claims, self._orders()), Step.PUNCTURE)
        return self._parameters.is_revoked_by(self.punctured)

    def _orders(self, *, with_shares: bool = False) -> tuple[Order, ...]:
        if self.inner is None:
            return (Order(),) * len(self.claims)
        return tuple(
            Order(int.from_bytes(share.since), int.from_bytes(share.generation), share.ciphertext)
            if with_shares
            else Order(int.from_bytes(share.since))
            for share in self.inner.shares
        )

    def _ask(self, request: m.Round, step: Step) -> _Heard:
        engine, heard = self._engine, _Heard()
        secret = int.from_bytes(self.kept.reply_secret)
        commitment = commitment_of(engine, self.kept.attempt.opening)
        replies = self._client.ask(request, m.Answers).by_claim[: len(self.claims)]
        for position, reply in enumerate(replies):
            if isinstance(reply, Refusal):
                heard.refusals[reply.reason] += 1
            elif reply.terms.step == step:
                context = reply.terms.context(commitment, position)
                with suppress(Inauthentic), engine.meter.phase("channel"):
                    sender = self._sender(position, reply)
                    share = channel.receive(engine, secret, sender, context, reply.sealed)
                    heard.terms[position] = reply.terms
                    if len(share) == shamir.SIZE:
                        heard.shares[position] = share
        if step == Step.PUNCTURE:
            orders = self._orders()
            self._receipts |= {
                at: t for at, t in heard.terms.items() if t.since <= orders[at].since
            }
        return heard

    def _sender(self, position: int, answer: Answer) -> bytes:
        if (slot := answer.terms.slot) is None:
            hsm = self.kept.attempt.opening.cluster[position]
            return self._client.roster.members[hsm].encryption_key
        keys = self.inner.shares[position].slot_keys if self.inner else ()
        return keys[slot] if slot < len(keys) else b""

    def _payload(self, heard: _Heard) -> bytes:
        engine, shares, inner = self._engine, self._enough(heard), self.inner or self.round_one()
        try:
            secret = envelope.inner_secret(engine, self._parameters.threshold, inner, shares)
        except Inauthentic:
            raise TooFewHsms(
                f"too many HSMs gave wrong shares to be corrected among {len(shares)} answers"
            ) from None
        try:
            return envelope.open_payload(engine, self.envelope, secret)
        except Inauthentic:
            raise StoreDamaged(
                "the store is damaged: the backup's envelope fails its check; put back a good "
                "copy, and this resumes without a new guess"
            ) from None

    def _enough(self, heard: _Heard) -> dict[int, bytes]:
        if len(heard.shares) < self._parameters.threshold:
            raise self._shortfall(heard)
        return heard.shares

    def _shortfall(self, heard: _Heard) -> Refused:
        n, t, refusals = self._parameters.cluster, self._parameters.threshold, heard.refusals
        if len(heard.terms) - len(heard.shares) + refusals[Reason.RETIRED] > n - t:
            others = self._user.punctures(self.envelope.binding.series).commitments[1:]
            return BackupSpent(SPENT) if others else BackupExpired(EXPIRED)
        if refusals[Reason.BAD_TREE] > n - t:
            return StoreDamaged(
                "the store is damaged, or it or the HSMs were rolled back: "
                f"{refusals[Reason.BAD_TREE]} HSMs reject their key trees; put back the latest "
                "copy, and this recovery resumes"
            )
        said = ", ".join(f"{count} {why.words}" for why, count in refusals.items())
        detail = f" ({said})" if said else ""
        return TooFewHsms(
            f"too few live HSMs: {len(heard.shares)} of the cluster's {n} give a share{detail}, "
            f"and it takes {t}; running this again with the same PIN costs no guess"
        )


EXPIRED = (
    "this backup's keys are gone: they were rotated away or punctured, or their HSMs left, "
    "before it was renewed"
)
