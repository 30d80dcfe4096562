"""A recovery onto disk. The backup is spent by it, so every step must bear an interruption."""

from pathlib import Path

from pinfold.common import archive
from pinfold.common.destination import Destination, fingerprint
from pinfold.common.encoding import Format, Record
from pinfold.common.files import sync_folder
from pinfold.errors import InputError
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.recovery import Recovery, finish
from pinfold.safetypin.results import RecoveryResult


class _Delivery(Record):
    """Lets a run that died just after publishing its output know that output as its own."""

    fingerprint: tuple[int, int] | None
    serial: bytes
    files: int
    size: int
    punctured: int


_DELIVERY = Format[_Delivery]("client's record of a restored backup", _Delivery)


def restore(client: Client, user: str, pin: bytes, out: Path) -> RecoveryResult:
    notes = client.notes(user)
    recovery = Recovery(client, user)
    delivery = notes.read("delivery", _DELIVERY)
    serial = recovery.backup.envelope.binding.serial
    if delivery and (delivery.serial, delivery.fingerprint) == (serial, fingerprint(out)):
        sync_folder(out.parent)
    else:
        destination = Destination(out)
        destination.check(recovery.backup.size)
        unlocked = recovery.unlock(pin)
        try:
            files, size = archive.unpack(recovery.data(unlocked), destination.staging)
            staged = fingerprint(destination.staging)
            delivery = _Delivery(staged, serial, files, size, unlocked.punctured)
            notes.write("delivery", _DELIVERY, delivery)
            destination.publish()
        except OSError as error:
            raise InputError(
                f"cannot write {out}: {error.strerror}; run the recovery again, at no cost"
            ) from None
        finally:
            destination.discard()
    finish(client, user)
    notes.erase("delivery")
    return RecoveryResult(
        user=user,
        files=delivery.files,
        size=delivery.size,
        punctured=delivery.punctured,
        revoked=client.roster.parameters.is_revoked_by(delivery.punctured),
    )
