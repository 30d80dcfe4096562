"""Several devices, and cutting one off (section 9)."""

from pinfold.common.names import unknown
from pinfold.errors import InputError, PinfoldError
from pinfold.larch import messages as m
from pinfold.larch.client import greeting, resharing
from pinfold.larch.client.journal import DeviceEntry, Revocation
from pinfold.larch.client.session import Session
from pinfold.larch.client.state import STATE, OwnBatch, State
from pinfold.larch.records import Kind
from pinfold.larch.results import Device
from pinfold.primitives.elgamal import keygen
from pinfold.service.tokens import new_token


def listed(session: Session) -> list[Device]:
    """All that any log admits."""
    journal = session.journal
    ids = dict.fromkeys(id for said in session.greetings.values() for id in said.devices)
    return [
        Device(journal.device_name(id), id.hex(), id == session.state.device, journal.is_backup(id))
        for id in ids
    ]


def spare_batches(session: Session) -> list[OwnBatch]:
    """Half of each quorum's that are untouched."""
    untouched = [batch for batch in session.state.batches if not batch.next]
    quorums = session.state.committee.quorums
    return [b for quorum in quorums for b in [u for u in untouched if u.quorum == quorum][1::2]]


def add(session: Session, name: str | None, batches: list[OwnBatch], *, backup: bool) -> State:
    """The new device's state. This device has forgotten `batches` by the time it is returned."""
    session.need_all("a backup" if backup else "adding a device")
    if any(device.name == name for device in listed(session)):
        raise InputError(f"there is a device named {name!r} already")
    id, (secret, public) = session.rng(4), keygen(session.engine, session.rng)
    name = name or f"device-{id.hex()}"
    session.note(DeviceEntry(id, name, public, backup))
    greeting.publish(session)
    session.need_all("a backup" if backup else "adding a device")

    new = STATE.load(STATE.encode(session.state))
    new.device, new.device_key, new.asleep = id, secret.to_bytes(32), backup
    new.alarms = []
    given, signed = [batch.id for batch in batches], session.signed(Kind.NEW_DEVICE, id)
    new.batches = [batch for batch in new.batches if batch.id in given]
    for log, known in enumerate(new.logs):
        known.token = new_token(session.rng)
        session.ask(log, m.AddDevice(signed, known.token, given), m.Done)
    for batch in batches:
        batch.give_up()
    session.save()
    return new


def find(session: Session, name: str) -> bytes:
    devices = listed(session)
    found = [d for d in devices if d.id == name.lower()] or [d for d in devices if d.name == name]
    if not found:
        raise unknown("device", name, [device.name for device in devices])
    if len(found) > 1:
        raise InputError(f"several devices are named {name!r}; give the id of one")
    if found[0].is_this:
        raise InputError("a device cannot revoke itself; do it from another, or migrate")
    return bytes.fromhex(found[0].id)


def revoke(session: Session, devices: list[bytes]) -> None:
    """Refreshes each log's shares. A log that is down is told by the next device to reach it."""
    purpose = "shutting a device out" if devices else "a refresh"
    session.need(1, purpose)
    for device in devices:
        session.note(Revocation(device))
    greeting.publish(session)
    for log in list(session.greetings):
        try:
            resharing.reshare(session, log)
        except PinfoldError as error:
            session.fail(log, error)
    session.need(session.state.committee.witnesses, purpose)
