"""Setting up a fleet. This is the one step that must be run honestly (section 2)."""

from collections.abc import Sequence

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import Refused
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.link import Link
from pinfold.primitives import multisig
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.log import GENESIS
from pinfold.safetypin.provider.slot_keys import SlotFiler
from pinfold.safetypin.roster import Roster, signer_tree


def set_up(
    engine: Engine, parameters: Parameters, links: Sequence[Link], store: BlockStore, rng: Random
) -> Roster:
    """Has each blank HSM make its keys, and then tells each who the others are."""
    fleet, deployment = Fleet(links), rng(16)

    members = []
    for hsm in range(parameters.hsms):
        fleet.insist(hsm, m.Generate(deployment, hsm, parameters), m.Done)
        if not parameters.lazy:
            filer = SlotFiler(engine, parameters.depth, hsm)
            for _ in range(0, parameters.slots, m.SLICE):
                store.write(filer.file(fleet.insist(hsm, m.MakeSlots(), m.Slice)))
        member = fleet.insist(hsm, m.Introduce(), m.Introduction).member
        if not multisig.verify_possession(engine, member.log_key, member.possession_proof):
            raise Refused(f"HSM {hsm} cannot prove that it holds its log key")
        members.append(member)

    signers = signer_tree(engine, members)
    aggregate_key = multisig.add_keys(engine, (member.log_key for member in members))
    for hsm in range(parameters.hsms):
        fleet.insist(hsm, m.Enrol(signers.root, signers.prove(hsm), aggregate_key), m.Done)
    store.write(GENESIS)
    return Roster(deployment, 0, parameters, tuple(members), aggregate_key)
