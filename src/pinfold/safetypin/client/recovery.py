"""Recovering a backup (section 4.2): log an attempt, then two rounds with the cluster."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pinfold.common.encoding import Malformed
from pinfold.common.numbers import counted
from pinfold.engines.engine import Inauthentic
from pinfold.errors import Refused, StoreDamaged
from pinfold.primitives import channel, elgamal, location_hiding, shamir, stream_cipher
from pinfold.safetypin import envelope
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Claim, Opening, entry_of, reply_context
from pinfold.safetypin.client.client import Client, OpenAttempt
from pinfold.safetypin.client.history import check_history
from pinfold.safetypin.envelope import Inner
from pinfold.safetypin.errors import BackupSpent, GuessesSpent, TooFewHsms, WrongPin
from pinfold.safetypin.hsm_messages import Answer, Reason, Refusal


@dataclass(frozen=True)
class Unlocked:
    key: bytes = field(repr=False)
    punctured: int  # the HSMs that are known to have punctured


class Recovery:
    """One user's recovery. Starting another after any interruption resumes it at no cost."""

    def __init__(self, client: Client, user: str) -> None:
        self._client, self._engine, self._user = client, client.engine, user
        self._parameters = client.roster.parameters
        self._notes = client.notes(user)
        self.backup = client.ask(m.FindBackup(user), m.Backup)
        self._binding, self._outer = self.backup.envelope.binding, self.backup.envelope.outer
        if (
            self._binding.series.account != self._notes.account
            or self._binding.guesses > self._parameters.guesses
            or len(self._outer.shares) != self._parameters.cluster
        ):
            raise StoreDamaged(f"the store is damaged: what it holds for {user!r} is not theirs")
        self._context = envelope.context_of(self._engine, self._binding)
        self._tree = envelope.ciphertext_tree(self._engine, self._outer)

    def unlock(self, pin: bytes) -> Unlocked:
        with self._engine.meter.phase("pin"):
            cluster = envelope.cluster_of(self._engine, self._parameters, self._binding.series, pin)
        attempt = self.attempt_for(cluster)
        claims = self.log(attempt)
        return self.round_two(attempt, claims, self.round_one(attempt, claims))

    def data(self, unlocked: Unlocked) -> Iterator[bytes]:
        request = m.REQUEST.encode(m.Download(self._user, self._binding.serial))
        chunks = self._client.provider.download(request)
        try:
            yield from stream_cipher.decrypt(self._engine, unlocked.key, chunks)
        except Inauthentic:
            raise StoreDamaged(
                f"the store is damaged: the data of {self._user!r} fails its check; put back a "
                "good copy, and this recovery resumes without a new guess"
            ) from None

    def attempt_for(self, cluster: tuple[int, ...]) -> OpenAttempt:
        """The unfinished attempt at this cluster, or else a new one, safely noted down."""
        unfinished = list(filter(self._is_resumable, self._notes.attempts()))
        for attempt in unfinished:
            if attempt.opening.cluster == cluster:
                return attempt
        number = len(self.backup.commitments)
        self._check_worth_a_guess(any(a.opening.number < number for a in unfinished))
        secret, reply_key = elgamal.keygen(self._engine, self._client.rng)
        nonce = self._client.rng(16)
        opening = Opening(self._binding, number, self._tree.root, cluster, reply_key, nonce)
        attempt = OpenAttempt(opening, secret.to_bytes(32))
        self._notes.keep_attempt(attempt)
        return attempt

    def log(self, attempt: OpenAttempt) -> m.Claims:
        """Spends the guess, unless it is already logged. Returns a claim for each position."""
        opening = attempt.opening
        commitment = entry_of(self._engine, opening).value
        history = self._client.ask(m.LogAttempt(self._user, opening.number, commitment), m.History)
        check_history(self._client, self._notes.account, history)
        logged = history.attempts[opening.number : opening.number + 1]
        if not logged or logged[0].commitment != commitment:
            raise Refused("the provider has not logged this attempt; no HSM was asked")
        proof = logged[0].proof
        return tuple(
            Claim(opening, proof, position, share, self._tree.prove(position))
            for position, share in enumerate(self._outer.shares)
        )

    def round_one(self, attempt: OpenAttempt, claims: m.Claims) -> Inner:
        """Opens the outer layer. This is where a wrong PIN shows, to the client alone."""
        members, cluster = self._client.roster.members, attempt.opening.cluster
        shares = self._gather(
            attempt,
            m.RoundOne(claims),
            lambda position, _: members[cluster[position]].encryption_key,
        )
        threshold, sealed = self._parameters.threshold, self._outer.sealed
        try:
            opened = location_hiding.decrypt(self._engine, threshold, self._context, sealed, shares)
            inner = envelope.INNER.decode(opened)
        except (Inauthentic, Malformed):
            raise self._wrong_pin(attempt, answered=len(shares)) from None
        if len(inner.shares) != len(cluster):
            raise StoreDamaged("the store is damaged: the backup's envelope is incomplete")
        return inner

    def round_two(self, attempt: OpenAttempt, claims: m.Claims, inner: Inner) -> Unlocked:
        """Asks the whole cluster: t answers open the backup, but revoking it takes more."""

        def slot_key(position: int, answer: Answer) -> bytes:
            keys = inner.shares[position].slot_keys
            return keys[answer.slot] if answer.slot is not None and answer.slot < len(keys) else b""

        request = m.RoundTwo(claims, tuple(share.ciphertext for share in inner.shares))
        shares = self._gather(attempt, request, slot_key)
        try:
            secret = location_hiding.combine(shares, self._parameters.threshold)
        except Inauthentic:
            secret = b""
        if envelope.check_of(self._engine, secret) != inner.check:
            raise TooFewHsms(
                f"too many HSMs gave wrong shares to be corrected among {len(shares)} answers"
            )
        return Unlocked(envelope.data_key(self._engine, self._context, secret), len(shares))

    def _gather(
        self,
        attempt: OpenAttempt,
        request: m.RoundOne | m.RoundTwo,
        sender_key: Callable[[int, Answer], bytes],
    ) -> dict[int, bytes]:
        """A threshold or more of authentic shares, by position."""
        engine, secret = self._engine, int.from_bytes(attempt.reply_secret)
        entry = entry_of(engine, attempt.opening)
        round_number = 1 if isinstance(request, m.RoundOne) else 2
        replies = self._client.ask(request, m.Answers).by_claim[: len(request.claims)]
        shares = {}
        for position, reply in enumerate(replies):
            if isinstance(reply, Answer):
                context = reply_context(entry, position, round_number)
                with suppress(Inauthentic), engine.meter.phase("channel"):
                    sender = sender_key(position, reply)
                    share = channel.receive(engine, secret, sender, context, reply.sealed)
                    if len(share) == shamir.SIZE:
                        shares[position] = share
        if len(shares) < self._parameters.threshold:
            refusals = Counter(reply.reason for reply in replies if isinstance(reply, Refusal))
            raise self._shortfall(len(shares), refusals)
        return shares

    def _is_resumable(self, attempt: OpenAttempt) -> bool:
        opening, logged = attempt.opening, self.backup.commitments
        if (opening.binding, opening.ciphertext_root) != (self._binding, self._tree.root):
            return False
        if opening.number < len(logged):
            return logged[opening.number] == entry_of(self._engine, opening).value
        return opening.number == len(logged)

    def _check_worth_a_guess(self, unfinished: bool) -> None:
        """Knows nothing of the cluster: the provider would see, unlogged, which way it decides."""
        left = self._binding.guesses_left(len(self.backup.commitments))
        if self.backup.punctures and unfinished:
            raise WrongPin(
                "wrong PIN: an interrupted recovery resumes only with the PIN that began it; "
                f"this cost no guess, {counted(left, 'guess', 'guesses')} left",
                left,
            )
        if self._parameters.is_spent_by(self.backup.punctures):
            raise BackupSpent(_SPENT)
        if not left:
            hint = "; an unfinished attempt can resume with its own PIN" if unfinished else ""
            raise GuessesSpent(f"no guesses left: all {self._binding.guesses} are spent{hint}")

    def _wrong_pin(self, attempt: OpenAttempt, answered: int) -> WrongPin:
        made = max(attempt.opening.number + 1, len(self.backup.commitments))
        left = self._binding.guesses_left(made)
        message = f"wrong PIN: {counted(left, 'guess', 'guesses')} left"
        if answered < self._parameters.cluster:  # the missing answers might outvote wrong ones
            message += f" (only {answered} HSMs answered; retrying this PIN is free)"
        elif not self.backup.punctures:  # otherwise its reply key may be all that opens the backup
            self._notes.erase_attempt(attempt.opening.number)
        return WrongPin(message, left)

    def _shortfall(self, answered: int, refusals: Counter[Reason]) -> Refused:
        n, t = self._parameters.cluster, self._parameters.threshold
        spare = n - t
        if refusals[Reason.PUNCTURED] > spare:
            return BackupSpent(f"{_SPENT}, or else the HSMs' keys have filled up")
        if refusals[Reason.BAD_TREE] > spare:
            return StoreDamaged(
                "the store is damaged, or it or the HSMs were rolled back: "
                f"{refusals[Reason.BAD_TREE]} HSMs reject their key trees; put back the latest "
                "copy, and this recovery resumes"
            )
        said = ", ".join(f"{count} {why.words}" for why, count in refusals.items())
        detail = f" ({said})" if said else ""
        return TooFewHsms(
            f"too few live HSMs: {answered} of the cluster's {n} answer{detail}, and recovery "
            f"takes {t}; running it again with this PIN costs no guess"
        )


_SPENT = "this backup is spent: it has been recovered once, which destroyed its keys"


def finish(client: Client, user: str) -> None:
    """Erases the reply key. Call it once the data is safe, since nothing can open it again."""
    notes = client.notes(user)
    notes.erase("series")
    notes.erase_attempts()
