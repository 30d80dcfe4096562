"""Making an envelope: fetch the fleet's slot keys, check them, and encrypt to a cluster."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from msgspec.structs import replace

from pinfold.primitives import ecdsa, merkle_list
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.safetypin import envelope
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.client import Client, User
from pinfold.safetypin.envelope import Binding, Envelope, HeldKeys
from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.hsm_messages import SignedKeys
from pinfold.safetypin.series import Series
from pinfold.safetypin.slots import keys_statement, root_statement, slot_leaf, slots_of


def seal(
    user: User,
    series: Series,
    cluster: Sequence[int],
    payload: bytes,
    held: Mapping[int, HeldKeys],
) -> tuple[Envelope, dict[int, HeldKeys]]:
    """The envelope, and the keys now held. Only keys newer than those in `held` are fetched.

    All are checked, and none is singled out by an error: failing on a bad key only when it is in
    the cluster would let the provider test who is in it.
    """
    client, roster = user.client, user.client.roster
    seats, serving = roster.serving(series.config), set(roster.serving())
    asked = client.key_holders(seats, cluster)
    usable = {hsm: keys.generation for hsm, keys in held.items() if keys.is_usable}
    wanted = tuple((hsm, usable.get(hsm)) for hsm in asked if hsm in serving)
    keys = {}
    with client.engine.meter.phase("slot_keys"):
        reply = client.ask(m.GetSlotKeys(user.name, series, wanted), m.FleetKeys)
        for (hsm, _), offer in zip_longest(wanted, reply.offers[: len(wanted)]):
            if newest := _newest(client, series, hsm, held.get(hsm), offer):
                keys[hsm] = newest
    _check_usable(client, asked, keys)
    binding = Binding(roster.deployment, series, reply.rotations, serial=client.rng(16))
    return envelope.seal(client.engine, roster, binding, cluster, keys, payload, client.rng), keys


def _newest(
    client: Client,
    series: Series,
    hsm: int,
    held: HeldKeys | None,
    offer: m.ProvenKeys | SignedKeys | m.Acknowledged | None,
) -> HeldKeys | None:
    """Never goes back a generation, as a recovery would not know to puncture that one."""
    if isinstance(offer, m.Acknowledged):
        return held
    generation = _proven_generation(client, series, hsm, offer) if offer else None
    if offer and generation is not None and generation >= (held.generation if held else 0):
        return HeldKeys(held.since if held else generation, generation, offer.public_keys)
    return held and replace(held, public_keys=(DELETED,) * len(held.public_keys))


def _proven_generation(
    client: Client, series: Series, hsm: int, offer: m.ProvenKeys | SignedKeys
) -> int | None:
    """The generation that these keys belong to, if the HSM vouches for them."""
    engine, parameters = client.engine, client.roster.parameters
    signer, keys = client.roster.members[hsm].signing_key, offer.public_keys
    slots = slots_of(engine, parameters, series, hsm)
    if len(keys) != len(slots):
        return None
    if isinstance(offer, SignedKeys):
        statement = keys_statement(engine, offer.generation, slots, keys)
        signed = parameters.lazy and ecdsa.verify(engine, signer, statement, offer.signature)
        return offer.generation if signed else None
    root = offer.root
    statement = root_statement(engine, root.generation, root.root)
    proven = len(offer.proofs) == len(slots) and all(
        merkle_list.verify(engine, root.root, parameters.slots, slot, slot_leaf(engine, key), proof)
        for slot, key, proof in zip(slots, keys, offer.proofs, strict=True)
        if key != DELETED
    )
    return (
        root.generation
        if proven and ecdsa.verify(engine, signer, statement, root.signature)
        else None
    )


def _check_usable(client: Client, asked: Sequence[int], keys: Mapping[int, HeldKeys]) -> None:
    """Refuses to make an envelope that is unlikely to open.

    It judges the whole fleet. If the cluster had any part in the verdict, a provider could hold
    back the keys of some PIN's cluster, and see whether the upload comes.
    """
    useless = [hsm for hsm in asked if hsm not in keys or not keys[hsm].is_usable]
    if len(useless) > client.roster.parameters.tolerated(len(asked)):
        raise TooFewHsms(
            f"too few live HSMs: {len(useless)} of {len(asked)} offer no usable key; "
            "nothing was stored or spent"
        )
