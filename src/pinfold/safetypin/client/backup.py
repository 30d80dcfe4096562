"""Making a backup (section 4.1). Nothing that the provider sees of it depends on the PIN."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from pinfold.common.encoding import Bytes32, Format, Record, Uint, pack
from pinfold.primitives import stream_cipher
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import commitment_of
from pinfold.safetypin.client import sealing
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.history import read_history
from pinfold.safetypin.client.notes import Chain
from pinfold.safetypin.client.policy import choose_series, remember_policy
from pinfold.safetypin.envelope import cluster_of
from pinfold.safetypin.errors import RecoveryUnfinished, UnknownUser
from pinfold.safetypin.series import Policy, salt_series


class Contents(Record):
    """What a backup's envelope holds."""

    keys: tuple[Bytes32, ...]  # of each part
    earlier: Uint  # series of the same client, which recovering this one does not revoke


CONTENTS = Format[Contents]("payload of a backup's envelope", Contents)


class Backing:
    """One upload: `seal`, then `send`. Each one has an envelope and a data key of its own."""

    def __init__(
        self,
        user: User,
        pin: bytes,
        policy: Policy,
        *,
        incremental: bool = False,
        successor_of: bytes | None = None,
    ) -> None:
        """`successor_of` is the serial of a revoked backup, which this one replaces."""
        self._user, self._client, self._notes = user, user.client, user.notes
        self._policy, history = policy, read_history(user)
        last = None if successor_of else user.notes.series.read()
        self._note = choose_series(user, policy, last, history, may_continue=True)
        self.cluster, hint = self._pick_cluster(pin)
        # Another PIN picks another cluster, which no recovery of this salt would puncture.
        self.pin_changed = self._note.pin_hint not in (b"", hint)
        if self.pin_changed:
            self._note = choose_series(user, policy, last, history, may_continue=False)
            self.cluster, hint = self._pick_cluster(pin)
        self._note = replace(self._note, pin_hint=hint)
        self.guesses_left = history.guesses_left(self._note.series)
        period, seen = last.seen if last else (history.period, history.made)
        self.new_attempts = max(0, history.made - (seen if period == history.period else 0))
        stored = None if successor_of else _stored(user)
        self._replaces = stored.envelope.binding.serial if stored else successor_of
        self.base = self._find_base() if incremental and stored and not stored.damage else None
        self._keys = (*(self.base.keys if self.base else ()), self._client.rng(32))

    def seal(self) -> m.Upload:
        user, note = self._user, self._note
        engine, roster = user.client.engine, user.client.roster
        payload = CONTENTS.encode(Contents(self._keys, note.earlier))
        sealed, keys = sealing.seal(user, note.series, self.cluster, payload, note.keys)
        salt_envelope, salt_keys = None, note.salt_keys
        if note.hidden_salt:
            series = salt_series(engine, note.series)
            holders = cluster_of(engine, roster, series, b"")
            salt_envelope, salt_keys = sealing.seal(
                user, series, holders, note.hidden_salt, note.salt_keys
            )
        self._notes.series.write(replace(note, keys=keys, salt_keys=salt_keys))
        extends = self.base is not None
        return m.Upload(
            user.name, sealed, salt_envelope, self._replaces, extends, self.guesses_left
        )

    def send(self, upload: m.Upload, data: Iterable[bytes]) -> None:
        """Returns once the provider has stored the backup."""
        engine = self._client.engine
        with engine.meter.phase("data"):
            self._client.ask(
                upload, m.Acknowledged, stream_cipher.encrypt(engine, self._keys[-1], data)
            )
        remember_policy(self._user, self._policy)
        self._notes.chain.erase()
        self._notes.end_progress()  # it was of the backup that this one replaces

    def remember(self, upload: m.Upload, manifest: bytes) -> None:
        """Keeps the data keys, as the paper's phone does, so that the next upload can be small."""
        binding = upload.envelope.binding
        self._notes.chain.write(Chain(binding.series, binding.serial, self._keys, manifest))

    def _pick_cluster(self, pin: bytes) -> tuple[tuple[int, ...], bytes]:
        """Also returns the hint."""
        engine, note = self._client.engine, self._note
        cluster = cluster_of(engine, self._client.roster, note.series, pin, note.hidden_salt)
        return cluster, engine.hash("safetypin/pin-hint", pack(cluster))[:1]

    def _find_base(self) -> Chain | None:
        """Old data never moves to a new series, whose guesses would be new guesses at it."""
        chain = self._notes.chain.read()
        if chain and (chain.series, chain.serial) == (self._note.series, self._replaces):
            return chain if len(chain.keys) < m.MAX_PARTS else None
        return None


def _stored(user: User) -> m.Backup | None:
    with suppress(UnknownUser):
        return user.client.ask(m.FindBackup(user.name), m.Backup)
    return None


def check_nothing_is_half_recovered(user: User) -> None:
    """By this client, or by another that has left an escrow to finish it with."""
    if not (stored := _stored(user)):
        return
    engine, is_revoked_by = user.client.engine, user.client.roster.parameters.is_revoked_by
    keys = {commitment_of(engine, kept.attempt.opening) for kept in user.notes.progress.attempts}
    for escrow in stored.escrows:
        if not is_revoked_by(user.punctures(escrow.envelope.binding.series).count):
            keys.add(escrow.commitment)
    for sealed in (
        (stored.envelope, *(escrow.envelope for escrow in stored.escrows)) if keys else ()
    ):
        if keys.intersection(user.punctures(sealed.binding.series).commitments):
            raise RecoveryUnfinished(
                f"a recovery, change of PIN or deletion for {user.name!r} was interrupted; run it "
                "again to finish it, or give it up with --abandon-recovery"
            )
