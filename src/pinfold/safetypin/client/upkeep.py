"""Changing the PIN, and deleting a backup. Each is a logged attempt that punctures the cluster."""

from pinfold.errors import InputError, Refused
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.backup import Backing
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.history import read_history
from pinfold.safetypin.client.notes import Revocation, Successor
from pinfold.safetypin.client.policy import at_least
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.envelope import cluster_of
from pinfold.safetypin.results import DeletionResult, PinChangeResult


def change_pin(user: User, pin: bytes, new_pin: bytes) -> PinChangeResult:
    """Streams the data back through this client, to be stored under a new salt and a new key."""
    if pin == new_pin:
        raise InputError("the new PIN is the same as the old")
    recovery, done = Recovery(user, pin), user.notes.progress.successor
    if done and done.serial == recovery.serial:  # trying the old PIN now would waste a guess
        client, note = user.client, user.notes.series.read()
        salt = note.hidden_salt if note else b""
        same = (
            cluster_of(client.engine, client.roster, recovery.series, new_pin, salt) == done.cluster
        )
        guesses_left = read_history(user).guesses_left(recovery.series)
        user.notes.end_progress()
        if not same:
            raise Refused(
                "an interrupted change of PIN went through, so the PIN is the new one given then; "
                "nothing has been changed or spent now"
            )
    else:
        rounds, keys = recovery.unlock()
        revocation = recovery.revoke(rounds)  # first, as it may take attempts of its own
        backing = Backing(
            user, new_pin, at_least(user, recovery.series.policy), successor_of=recovery.serial
        )
        upload = backing.seal()
        done = Successor(upload.envelope.binding.serial, backing.cluster, revocation)
        user.notes.advance(successor=done)
        backing.send(upload, recovery.data(keys))
        guesses_left = backing.guesses_left
    return PinChangeResult(
        user=user.name,
        guesses_left=guesses_left,
        punctured=done.revocation.punctured,
        revoked=done.revocation.complete,
        other_series=done.revocation.other_series,
    )


def delete(user: User, pin: bytes | None) -> DeletionResult:
    """No HSM releases its share. Without the PIN, only the provider's copy goes."""
    recovery, revocation = Recovery(user, pin or b""), Revocation(0, False, 0, None)
    if pin is not None:
        revocation = recovery.revoke(recovery.prove_pin())
    user.client.ask(m.Remove(user.name, recovery.serial), m.Acknowledged)
    recovery.forget()
    user.notes.policy.erase()
    return DeletionResult(
        user=user.name,
        punctured=revocation.punctured,
        revoked=revocation.complete,
        other_series=revocation.other_series,
    )
