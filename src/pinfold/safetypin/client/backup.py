"""Making a backup (section 4.1). Nothing that the provider sees of it depends on the PIN."""

from collections.abc import Iterable

from pinfold.primitives import ecdsa, merkle_list, stream_cipher
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.safetypin import envelope
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.client import SERIES, Client, Notes
from pinfold.safetypin.client.history import check_history
from pinfold.safetypin.envelope import Binding, Series
from pinfold.safetypin.errors import KeysFull, RecoveryUnfinished, TooFewHsms
from pinfold.safetypin.hsm_messages import SignedKeys
from pinfold.safetypin.roster import SlotKeys, slot_leaf, slot_statement


def back_up(
    client: Client, user: str, pin: bytes, data: Iterable[bytes], *, abandon_recovery: bool = False
) -> int:
    """Returns the guesses that the backup allows, once the provider has stored it."""
    engine, roster, parameters = client.engine, client.roster, client.roster.parameters
    notes = client.notes(user)
    if not abandon_recovery and _is_half_recovered(client, notes):
        raise RecoveryUnfinished(
            f"a recovery for {user!r} was interrupted; run it again to get that data back, or "
            "give it up with --abandon-recovery"
        )
    history = client.ask(m.GetHistory(notes.account), m.History)
    check_history(client, notes.account, history)
    series = _choose_series(client, notes, len(history.attempts))
    with engine.meter.phase("slot_keys"):
        fleet_keys = _fetch_slot_keys(client, series)
    with engine.meter.phase("pin"):
        cluster = envelope.cluster_of(engine, parameters, series, pin)
    _check_usable(client, fleet_keys, cluster)

    serial = client.rng(16)
    binding = Binding(roster.deployment, roster.key_generation, series, parameters.guesses, serial)
    slot_keys = [fleet_keys.get(hsm, (DELETED,) * parameters.slots_per_tag) for hsm in cluster]
    sealed, key = envelope.seal(engine, roster, binding, cluster, slot_keys, client.rng)
    notes.write("series", SERIES, series)
    with engine.meter.phase("data"):
        client.ask(m.Upload(user, sealed), m.Stored, stream_cipher.encrypt(engine, key, data))
    notes.erase_attempts()  # they were made at the backup that this one replaces
    return binding.guesses_left(len(history.attempts))


def _is_half_recovered(client: Client, notes: Notes) -> bool:
    started = {attempt.opening.binding.series for attempt in notes.attempts()}
    return any(client.ask(m.CountPunctures(series), m.Punctures).count for series in started)


def _choose_series(client: Client, notes: Notes, attempts_made: int) -> Series:
    """Keeps the last salt while it is usable (section 8).

    A new upload then gives nobody more guesses, and one recovery revokes the older uploads too.
    The salt comes from the client's own notes, as a provider could offer one that suits it.
    """
    last = notes.read("series", SERIES)
    if (
        last
        and 0 <= attempts_made - last.first_attempt < client.roster.parameters.guesses
        and not client.ask(m.CountPunctures(last), m.Punctures).count
    ):
        return last
    return Series(notes.account, client.rng(16), attempts_made)


def _fetch_slot_keys(client: Client, series: Series) -> dict[int, SlotKeys]:
    """This series' slot keys on every HSM, less any that cannot be trusted.

    All are checked, and none is singled out by an error: failing on a bad key only when it is in
    the cluster would let the provider test who is in it.
    """
    offered = client.ask(m.GetSlotKeys(series), m.FleetKeys).by_hsm
    return {
        hsm: offer.public_keys
        for hsm, offer in enumerate(offered[: client.roster.parameters.hsms])
        if offer and _are_real(client, series, hsm, offer)
    }


def _are_real(client: Client, series: Series, hsm: int, offer: m.ProvenKeys | SignedKeys) -> bool:
    engine, parameters = client.engine, client.roster.parameters
    member, keys = client.roster.members[hsm], offer.public_keys
    slots = envelope.slots_of(engine, parameters, series, hsm)
    if len(keys) != len(slots):
        return False
    if isinstance(offer, SignedKeys):
        statement = slot_statement(engine, slots, keys)
        return parameters.lazy and ecdsa.verify(
            engine, member.signing_key, statement, offer.signature
        )
    if member.slot_root is None or len(offer.proofs) != len(slots):
        return False
    return all(
        merkle_list.verify(
            engine, member.slot_root, parameters.slots, slot, slot_leaf(engine, key), proof
        )
        for slot, key, proof in zip(slots, keys, offer.proofs, strict=True)
        if key != DELETED
    )


def _check_usable(
    client: Client, fleet_keys: dict[int, SlotKeys], cluster: tuple[int, ...]
) -> None:
    """Refuses to make a backup that is unlikely to come back."""
    parameters = client.roster.parameters
    spare = parameters.cluster - parameters.threshold
    missing = set(range(parameters.hsms)) - fleet_keys.keys()
    full = {hsm for hsm, keys in fleet_keys.items() if set(keys) == {DELETED}}
    useless = missing | full
    # Judged over the whole fleet, so that the verdict says next to nothing about the cluster.
    tolerated = max(spare // 2, parameters.hsms * spare // (4 * parameters.cluster))
    if len(useless) <= tolerated and len(useless.intersection(cluster)) <= spare:
        return
    if len(full) > len(missing):
        raise KeysFull(
            f"the keys are full: {len(full)} of {parameters.hsms} HSMs have no slot left for this "
            "backup; set up a new deployment"
        )
    raise TooFewHsms(
        f"too few live HSMs: {len(useless)} of {parameters.hsms} offer no usable key; "
        "no backup was made"
    )
