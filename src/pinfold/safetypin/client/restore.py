"""A recovery onto disk. The backup is spent by it, so every step must bear an interruption."""

from pathlib import Path

from pinfold.common import archive
from pinfold.common.destination import Destination, fingerprint
from pinfold.common.files import sync_folder
from pinfold.errors import InputError, Refused
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.notes import Delivery
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.results import RecoveryResult


def restore(user: User, pin: bytes, out: Path, *, escrow: bool = False) -> RecoveryResult:
    recovery, delivery = Recovery(user, pin, escrow=escrow), user.notes.progress.delivery
    if delivery and (delivery.serial, delivery.fingerprint) == (recovery.serial, fingerprint(out)):
        sync_folder(out.parent)
        rounds, _ = recovery.unlock()
    else:
        destination = Destination(out)
        destination.check(recovery.backup.size)
        rounds, keys = recovery.unlock()
        try:
            files, size = archive.unpack(recovery.data(keys), destination.staging)
            delivery = Delivery(fingerprint(destination.staging), recovery.serial, files, size)
            user.notes.advance(delivery=delivery)
            destination.publish()
        except OSError as error:
            raise InputError(
                f"cannot write {out}: {error.strerror}; run the recovery again, at no cost"
            ) from None
        finally:
            destination.discard()
    try:
        revocation = recovery.revoke(rounds)
    except Refused as error:
        error.args = (f"{out} is restored, and its backup is yet to be revoked: {error}",)
        raise
    recovery.forget()
    return RecoveryResult(
        user=user.name,
        files=delivery.files,
        size=delivery.size,
        punctured=revocation.punctured,
        revoked=revocation.complete,
        other_series=revocation.other_series,
        pin_reusable=revocation.pin_risk is None,
        pin_risk=revocation.pin_risk,
    )
