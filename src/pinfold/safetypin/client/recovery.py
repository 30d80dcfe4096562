"""Recovering a backup (section 4.2): log an attempt, ask the cluster twice, and revoke."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from pinfold.common.encoding import Malformed
from pinfold.common.numbers import counted
from pinfold.engines.engine import Inauthentic
from pinfold.errors import StoreDamaged
from pinfold.primitives import stream_cipher
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.attempts import Target
from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.escrow import adopt, seal_escrow, way_in
from pinfold.safetypin.client.hidden_salt import HiddenSalt
from pinfold.safetypin.client.notes import Revocation
from pinfold.safetypin.client.policy import at_least, remember_policy
from pinfold.safetypin.client.rounds import EXPIRED, Rounds, WrongCluster
from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.errors import BackupExpired, BackupSpent, GuessesSpent, WrongPin
from pinfold.safetypin.series import Role, Series, salt_series


class Recovery:
    """One user's recovery. Starting another after any interruption resumes it at no cost."""

    def __init__(self, user: User, pin: bytes, *, escrow: bool = False) -> None:
        self._user, self._client, self._engine = user, user.client, user.client.engine
        self._pin, self._escrow = pin, escrow
        self.backup = self._client.ask(m.FindBackup(user.name), m.Backup)
        binding = self.backup.envelope.binding
        self.serial, self.series = binding.serial, binding.series
        self._check_theirs()
        self._earlier = 0
        self._salt: HiddenSalt | None = None
        self._clusters: dict[Series, tuple[int, ...]] = {}

    def prove_pin(self) -> Rounds:
        """Logs an attempt, or takes over a dead device's, and runs round one. Raises WrongPin."""
        user, backup = self._user, Target(self._user, self.serial, self.backup.envelope)
        way = way_in(user, backup, self.backup.escrows)
        if not way and not backup.own():
            backup.check_open_to_guesses()
            if self.backup.expired:
                raise BackupExpired(EXPIRED)
        if self.backup.salt_envelope and not self._salt:
            self._salt = HiddenSalt(user, self.serial, self.backup.salt_envelope)
        while way:
            target, escrow = way.pop()
            payload, saved_at = self._round_one(target).round_two(), way[-1][0] if way else backup
            adopt(user, payload, saved_at, self._cluster(saved_at.series), escrow)
        return self._round_one(backup)

    def unlock(self) -> tuple[Rounds, tuple[bytes, ...]]:
        """Spends the backup. Returns the keys of its parts."""
        if self.backup.damage:
            raise StoreDamaged(self.backup.damage)
        rounds = self.prove_pin()
        try:
            contents = CONTENTS.decode(rounds.round_two())
        except Malformed as error:
            raise StoreDamaged(f"the store is damaged: {error}") from None
        self._earlier = contents.earlier
        return rounds, contents.keys

    def data(self, keys: tuple[bytes, ...]) -> Iterator[bytes]:
        return read_data(self._user, self.serial, keys)

    def revoke(self, rounds: Rounds) -> Revocation:
        """Destroys the rest of the backup's keys, then those to its reply keys, then its salt."""
        closed = [rounds.revoke(), *map(self._close, self._escrows_to_close())]
        risk: str | None = "the provider saw which HSMs were asked, and can search for the PIN"
        if self._salt:
            risk = self._salt.destroy(self.series)
        note = self._user.notes.series.read()
        known = 0
        if note and not self._user.notes.progress.successor:  # or else the note is of the next
            known = max(note.earlier, int(note.series != self.series))
        return Revocation(rounds.punctured, all(closed), max(self._earlier, known), risk)

    def forget(self) -> None:
        """Erases the reply keys. Call it once the data is safe, since nothing can open it again."""
        notes = self._user.notes
        remember_policy(self._user, at_least(self._user, self.series.policy))
        notes.series.erase()
        notes.chain.erase()
        notes.end_progress()

    def _round_one(self, target: Target) -> Rounds:
        user, salt = self._user, self._hidden_salt
        escrower = (
            partial(seal_escrow, user, pin=self._pin, hidden_salt=salt) if self._escrow else None
        )
        kept = target.attempt(self._cluster(target.series), salt, escrower)
        rounds = Rounds(user, target.envelope, kept)
        try:
            rounds.round_one()
        except WrongCluster as failure:
            message = f"wrong PIN: {counted(target.guesses_left, 'guess', 'guesses')} left"
            if not target.guesses_left and self._client.roster.parameters.collections:
                message += " in this period"
            if not failure.certain:
                message += f" (only {failure.answered} HSMs answered; retrying this PIN is free)"
            elif not target.is_answered(kept):  # or else its reply key may be the only way in
                if kept.escrow:
                    self._client.ask(
                        m.DropEscrow(user.name, target.commitment(kept)), m.Acknowledged
                    )
                user.notes.drop(kept)
            raise WrongPin(message, target.guesses_left, retry=not failure.certain) from None
        return rounds

    def _escrows_to_close(self) -> list[Envelope]:
        """Those whose reply keys have had answers. The oldest run out of attempts first."""
        own = {k.attempt.opening: k for k in self._user.notes.progress.attempts if k.logged}
        chain = [self.backup.envelope]
        for sealed in chain:  # which grows, by the escrow of this client's attempt at each
            for opening, kept in own.items():
                at_it = opening.binding == sealed.binding and kept.escrow not in chain
                if (
                    kept.escrow
                    and at_it
                    and opening.cluster == self._cluster(sealed.binding.series)
                ):
                    chain.append(kept.escrow)
        found = chain[1:]
        if self.backup.escrows:
            targets = (self.backup.envelope, *(escrow.envelope for escrow in self.backup.escrows))
            answered = {
                c for t in targets for c in self._user.punctures(t.binding.series).commitments
            }
            found += [e.envelope for e in self.backup.escrows if e.commitment in answered]
        return sorted(dict.fromkeys(found), key=lambda sealed: sealed.binding.series.start)

    def _close(self, sealed: Envelope) -> bool:
        """Punctures an escrow. Unless this client has opened it, no share of it is released."""
        target = Target(self._user, self.serial, sealed)
        try:
            kept = target.attempt(self._cluster(target.series), self._hidden_salt)
        except (BackupSpent, GuessesSpent, WrongPin):
            return False  # someone else has been at it
        rounds = Rounds(self._user, sealed, kept)
        if target.is_answered(kept):
            with suppress(WrongCluster):
                rounds.round_one()  # for the slot keys that its answers are under
        return rounds.revoke()

    @property
    def _hidden_salt(self) -> bytes:
        return self._salt.value if self._salt else b""

    def _cluster(self, series: Series) -> tuple[int, ...]:
        if series not in self._clusters:
            roster = self._client.roster
            self._clusters[series] = cluster_of(
                self._engine, roster, series, self._pin, self._hidden_salt
            )
        return self._clusters[series]

    def _check_theirs(self) -> None:
        """Every envelope that the PIN is tried on must spend one of this user's numbers."""
        client, backup, series = self._client, self.backup, self.series
        expected = [
            (backup.envelope, Role.BACKUP),
            *((e.envelope, Role.ESCROW) for e in backup.escrows),
        ]
        if max(sealed.binding.series.config for sealed, _ in expected) > client.roster.config.epoch:
            client.follow_roster()
        roster, salt = client.roster, backup.salt_envelope
        wanted = salt_series(self._engine, series) if series.policy.protect_salt else None
        if (
            wanted != (salt and salt.binding.series)
            or (salt and len(salt.outer.shares) != roster.parameters.cluster)
            or any(
                (sealed.binding.series.account, sealed.binding.series.role)
                != (self._user.account, role)
                or sealed.binding.series.config > roster.config.epoch
                or sealed.binding.series.policy.guesses > roster.parameters.guesses
                or len(sealed.outer.shares) != roster.parameters.cluster
                for sealed, role in expected
            )
        ):
            raise StoreDamaged(
                f"the store is damaged: what it holds for {self._user.name!r} is not theirs"
            )


def read_data(user: User, serial: bytes, keys: tuple[bytes, ...]) -> Iterator[bytes]:
    """The parts of a backup, one after another."""
    for part, key in enumerate(keys):
        chunks = user.client.provider.download(
            m.REQUEST.encode(m.Download(user.name, serial, part))
        )
        try:
            yield from stream_cipher.decrypt(user.client.engine, key, chunks)
        except Inauthentic:
            raise StoreDamaged(
                f"the store is damaged: the data of {user.name!r} fails its check; put back a "
                "good copy, and this resumes without a new guess"
            ) from None
