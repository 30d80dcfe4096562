"""The public keys of the HSMs' slots, with what a client needs to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinfold.common.encoding import Format
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.keyrings import Keyrings
from pinfold.safetypin.provider.trees import Tree, key_prefix
from pinfold.safetypin.provider_messages import Acknowledged, FleetKeys, ProvenKeys
from pinfold.safetypin.series import Series
from pinfold.safetypin.slots import slot_tree, slots_of

LIST = Format[tuple[bytes, ...]]("list of slot keys", tuple[bytes, ...], limit=2**22)


def list_name(tree: Tree, which: int | str) -> str:
    return f"{key_prefix(tree.hsm, tree.generation)}slots/{which}"


def file_slice(engine: Engine, tree: Tree, number: int, public_keys: tuple[bytes, ...]) -> Changes:
    """What would store one slice's keys, and add their Merkle root to the key's list of those."""
    roots = LIST.load(tree.store.get(list_name(tree, "roots"))) if number else ()
    return {
        list_name(tree, number): LIST.encode(public_keys),
        list_name(tree, "roots"): LIST.encode((*roots, slot_tree(engine, public_keys).root)),
    }


@dataclass
class KeyDesk:
    engine: Engine
    parameters: Parameters
    store: BlockStore
    keyrings: Keyrings
    fleet: Fleet

    def offer(self, series: Series, wanted: Sequence[tuple[int, int | None]]) -> FleetKeys:
        """The series' slots in each HSM's newest key, unless the client has them."""
        offers: dict[int, ProvenKeys | m.SignedKeys | Acknowledged] = {}
        to_derive = {}
        for hsm, held in wanted:
            newest = self.keyrings[hsm].kept[-1]
            if newest.number == held:
                offers[hsm] = Acknowledged()
                continue
            tree = Tree(self.store, self.parameters.depth, hsm, newest.number)
            slots = slots_of(self.engine, self.parameters, series, hsm)
            blocks = tree.blocks(slots)
            if self.parameters.lazy:
                to_derive[hsm] = m.DeriveKeys(slots, tuple(blocks.values()))
            elif newest.root:
                offers[hsm] = self._proven(tree, newest.root, slots, tree.deleted(slots, blocks))
        offers |= self.fleet.granted(to_derive, m.SignedKeys)
        return FleetKeys(self.keyrings.rotations(), tuple(offers.get(hsm) for hsm, _ in wanted))

    def _proven(
        self, tree: Tree, root: m.SignedRoot, slots: Sequence[int], deleted: Sequence[int]
    ) -> ProvenKeys:
        engine, store, size = self.engine, self.store, self.parameters.slice_slots
        top = MerkleList(engine, LIST.load(store.get(list_name(tree, "roots"))))
        slices = {n: LIST.load(store.get(list_name(tree, n))) for n in {s // size for s in slots}}
        subtrees = {number: slot_tree(engine, keys) for number, keys in slices.items()}
        keys, proofs = [], []
        for slot in slots:
            (number, offset), live = divmod(slot, size), slot not in deleted
            keys.append(slices[number][offset] if live else DELETED)
            proofs.append(subtrees[number].prove(offset) + top.prove(number) if live else ())
        return ProvenKeys(root, tuple(keys), tuple(proofs))
