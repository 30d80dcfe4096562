"""A recovery's reply key, backed up so that another device can finish that recovery (section 8).

An escrow has its own salt, and takes its K attempts from the numbers that follow the attempt that
it saves. Opening one therefore spends the user's next number, as every showing of a cluster must.
"""

from msgspec.structs import replace

from pinfold.common.encoding import Bytes16, Bytes32, Format, Malformed, Record, Uint
from pinfold.errors import StoreDamaged
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Attempt, Opening
from pinfold.safetypin.client import sealing
from pinfold.safetypin.client.attempts import Target
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.notes import OpenAttempt
from pinfold.safetypin.client.policy import at_least
from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.errors import BackupSpent, GuessesSpent
from pinfold.safetypin.series import Role


class _Saved(Record):
    """An attempt without its cluster, whose encoded length would hint at the PIN."""

    reply_secret: Bytes32
    nonce: Bytes16
    period: Uint
    number: Uint


SAVED = Format[_Saved]("payload of an escrow", _Saved)


def seal_escrow(user: User, kept: OpenAttempt, pin: bytes, hidden_salt: bytes) -> Envelope:
    client, attempt = user.client, kept.attempt
    series = replace(
        attempt.opening.binding.series,
        salt=client.rng(16),
        role=Role.ESCROW,
        policy=at_least(user, attempt.opening.binding.series.policy),
        config=client.roster.config.epoch,
        period=attempt.period,
        first_attempt=attempt.number + 1,
    )
    cluster = cluster_of(client.engine, client.roster, series, pin, hidden_salt)
    saved = _Saved(kept.reply_secret, attempt.opening.nonce, attempt.period, attempt.number)
    return sealing.seal(user, series, cluster, SAVED.encode(saved), held={})[0]


def adopt(
    user: User, payload: bytes, target: Target, cluster: tuple[int, ...], escrow: m.Escrow
) -> None:
    """Makes the attempt that an escrow has given up this client's own."""
    try:
        saved = SAVED.decode(payload)
        reply_key = user.client.engine.public_key(int.from_bytes(saved.reply_secret))
    except (Malformed, ValueError):
        raise StoreDamaged("the store is damaged: an escrow holds no reply key") from None
    opening = Opening(target.envelope.binding, target.root, cluster, reply_key, saved.nonce)
    kept = OpenAttempt(
        Attempt(opening, saved.period, saved.number),
        saved.reply_secret,
        escrow.envelope,
        logged=True,
    )
    if target.commitment(kept) != escrow.commitment:
        raise StoreDamaged("the store is damaged: an escrow is filed under another attempt")
    user.notes.keep(kept)


def way_in(
    user: User, backup: Target, escrows: tuple[m.Escrow, ...]
) -> list[tuple[Target, m.Escrow]]:
    """The escrows to open before the backup, each holding an attempt at the one before it."""
    way: list[tuple[Target, m.Escrow]] = []
    target, unused = backup, list(escrows)
    while _is_stuck(target):
        own = set(map(target.commitment, target.own()))
        serial, answered = target.envelope.binding.serial, target.punctures.commitments
        found = [e for e in reversed(unused) if e.target == serial and e.commitment not in own]
        if not found:
            break
        escrow = max(found, key=lambda escrow: escrow.commitment in answered)
        unused.remove(escrow)
        target = Target(user, backup.serial, escrow.envelope, backup.history)
        way.append((target, escrow))
    while way and not _can_be_tried(way[-1][0]):
        way.pop()
    return way


def _is_stuck(target: Target) -> bool:
    """Whether another device's attempt has the shares, or had the last guess."""
    own = target.own()
    if target.punctures.count:
        return not any(map(target.is_answered, own))
    return not own and not target.guesses_left


def _can_be_tried(target: Target) -> bool:
    try:
        target.check_open_to_guesses()
    except (BackupSpent, GuessesSpent):
        return bool(target.own())
    return True
