"""Getting an attempt into the log, or finding that this client already has."""

from collections.abc import Callable

from msgspec.structs import replace

from pinfold.common.numbers import counted
from pinfold.primitives import elgamal
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Attempt, Opening, commitment_of
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.history import History, check_history, read_history
from pinfold.safetypin.client.notes import OpenAttempt
from pinfold.safetypin.envelope import Envelope, ciphertext_tree
from pinfold.safetypin.errors import BackupSpent, GuessesSpent, Unproven, WrongPin
from pinfold.safetypin.series import SALT_FETCHES, Role

Escrower = Callable[[OpenAttempt], Envelope]
SPENT = (
    "this backup is spent: a recovery, a deletion or a change of PIN destroyed its keys; if that "
    "was interrupted, the client folder that began it can still finish it"
)


class Target:
    """An envelope, what the log and the provider say of it, and this client's attempts at it."""

    def __init__(
        self, user: User, serial: bytes, envelope: Envelope, history: History | None = None
    ) -> None:
        """`serial` is that of the backup which the envelope is, or belongs with."""
        self._user, self._client, self._engine = user, user.client, user.client.engine
        self.serial, self.envelope, self.series = serial, envelope, envelope.binding.series
        self._lane = m.lane_of(self.series)
        self.root = ciphertext_tree(self._engine, envelope.outer).root
        self.history = history or read_history(user, self._lane)
        self.punctures = user.punctures(self.series)

    @property
    def guesses_left(self) -> int:
        return self.history.guesses_left(self.series)

    def own(self) -> list[OpenAttempt]:
        """This client's attempts that can go on."""
        return [kept for kept in self._user.notes.progress.attempts if self._is_resumable(kept)]

    def commitment(self, kept: OpenAttempt) -> bytes:
        return commitment_of(self._engine, kept.attempt.opening)

    def is_answered(self, kept: OpenAttempt) -> bool:
        return self.commitment(kept) in self.punctures.commitments

    def check_open_to_guesses(self) -> None:
        """Knows nothing of the cluster: the provider would see, unlogged, which way it decides."""
        parameters = self._client.roster.parameters
        if parameters.is_spent_by(self.punctures.count):
            raise BackupSpent(SPENT)
        self._check_guess_left()

    def attempt(
        self, cluster: tuple[int, ...], hidden_salt: bytes | None, escrower: Escrower | None = None
    ) -> OpenAttempt:
        """A logged attempt at this cluster: one that is unfinished, or else a new one."""
        own = sorted(self.own(), key=self.is_answered, reverse=True)  # shares go to one key only
        kept = next((kept for kept in own if kept.attempt.opening.cluster == cluster), None)
        if kept is None:
            if any(map(self.is_answered, own)):
                left = counted(self.guesses_left, "guess", "guesses")
                raise WrongPin(
                    "wrong PIN: what was interrupted resumes only with the PIN that began it; "
                    f"this cost no guess, {left} left",
                    self.guesses_left,
                )
            self.check_open_to_guesses()
            kept = self._new_attempt(cluster, hidden_salt, escrower)
        elif kept.attempt.period < self.history.period - 1:
            # The HSMs no longer honour its log. Under the same commitment, its answers still open.
            logged = self.history.values[: self.history.made]
            if (commitment := self.commitment(kept)) not in logged:
                self._check_guess_left()
            number = (*logged, commitment).index(commitment)
            again = Attempt(kept.attempt.opening, self.history.period, number)
            return self._log(replace(kept, attempt=again), with_escrow=False)
        return kept if kept.logged else self._log(kept)

    def _new_attempt(
        self, cluster: tuple[int, ...], hidden_salt: bytes | None, escrower: Escrower | None
    ) -> OpenAttempt:
        rng, notes = self._client.rng, self._user.notes
        secret, reply_key = elgamal.keygen(self._engine, rng)
        opening = Opening(self.envelope.binding, self.root, cluster, reply_key, nonce=rng(16))
        kept = OpenAttempt(
            Attempt(opening, self.history.period, self.history.made), secret.to_bytes(32)
        )
        if escrower:
            kept = replace(kept, escrow=escrower(kept))
        notes.keep(kept, salt_used=notes.progress.salt_used | {self.commitment(kept): hidden_salt})
        return kept

    def _log(self, kept: OpenAttempt, *, with_escrow: bool = True) -> OpenAttempt:
        """Spends the guess, unless it is already logged."""
        user, attempt, commitment = self._user, kept.attempt, self.commitment(kept)
        escrow = None
        if kept.escrow and with_escrow:
            escrow = m.Escrow(self.envelope.binding.serial, commitment, kept.escrow)
        request = m.LogAttempt(
            user.name, self.serial, self._lane, attempt.period, attempt.number, commitment, escrow
        )
        history = check_history(user, self._lane, self._client.ask(request, m.History))
        logged = history.values[: history.made][attempt.number : attempt.number + 1]
        if history.period != attempt.period or logged != (commitment,):
            raise Unproven("the provider has not logged this attempt; no HSM was asked")
        self.history, kept = history, replace(kept, logged=True)
        user.notes.keep(kept)
        return kept

    def _is_resumable(self, kept: OpenAttempt) -> bool:
        attempt, history = kept.attempt, self.history
        if (attempt.opening.binding, attempt.opening.ciphertext_root) != (
            self.envelope.binding,
            self.root,
        ):
            return False
        if kept.logged or attempt.period != history.period:
            return kept.logged
        if attempt.number < history.made:
            return history.values[attempt.number] == self.commitment(kept)
        return attempt.number == history.made

    def _check_guess_left(self) -> None:
        if self.history.made in self.series.attempts(self.history.period):
            return
        renewed = self.history.period < self._client.roster.parameters.collections
        message = f"no guesses left, of the {self.series.policy.guesses} allowed"
        if self.series.role == Role.SALT:
            message = f"no guesses left: the salt has been fetched {SALT_FETCHES} times"
        if renewed:
            message += ", until the log is next collected"
        if self.own():
            message += "; an unfinished attempt can resume with its own PIN"
        raise GuessesSpent(message, retry=renewed)
