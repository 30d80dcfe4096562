"""Replacing keys that fill up, a slice at a time, while their HSMs go on serving (section 9.1)."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives import key_tree
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.keyrings import Generation, Keyring, Keyrings
from pinfold.safetypin.provider.slot_keys import file_slice
from pinfold.safetypin.provider.trees import Tree, key_prefix, staged_name

_BATCH = 256  # HSMs whose slices are held in memory together


@dataclass
class Rotation:
    engine: Engine
    parameters: Parameters
    store: BlockStore
    keyrings: Keyrings
    fleet: Fleet

    def start(self, hsms: Collection[int]) -> bool:
        """Has new HSMs make their first keys. Returns whether they all did."""
        lazy = self.parameters.lazy
        ring = Keyring((Generation(0, 0, None),)) if lazy else Keyring((), ordered=True)
        self._save(dict.fromkeys(hsms, ring))
        return lazy or not self.finish(hsms)

    def order(self, hsms: Collection[int]) -> None:
        """Wants the next key of each HSM now. After an interruption, it wants no second one."""
        if self.store.get("rotating") is None:
            rings = {hsm: replace(r, ordered=True) for hsm, r in self.keyrings.of(hsms).items()}
            self._save(rings, {"rotating": b""})

    def close_order(self) -> None:
        self.store.write({"rotating": None})

    def finish(self, hsms: Collection[int]) -> list[int]:
        """Works until every key that was ordered is in service. Returns the HSMs that failed."""
        while hsms := [hsm for hsm in hsms if self.keyrings[hsm].ordered]:
            if not self.step(hsms):
                break
        return list(hsms)

    def step(self, hsms: Iterable[int]) -> bool:
        """One slice from each HSM, and then any key that is ready. Returns whether any moved."""
        waiting, moved = list(hsms), False
        for start in range(0, len(waiting), _BATCH):
            batch = waiting[start : start + _BATCH]
            moved |= self._make_slices(batch)
            moved |= self._activate(batch)
        return moved

    def settle(self, hsms: Iterable[int]) -> set[int]:
        """Finishes activations that were cut short. Returns the HSMs that are still in doubt."""
        doubtful = {hsm: ring for hsm, ring in self.keyrings.of(hsms).items() if ring.activating}
        requests = {hsm: m.Activate(ring.next_generation) for hsm, ring in doubtful.items()}
        roots = self.fleet.granted(requests, m.SignedRoot)
        if not roots:
            return set(doubtful)
        rotations, rings = self.keyrings.rotations(), {}
        for hsm, root in roots.items():
            ring = doubtful.pop(hsm)
            rotations += bool(ring.kept)
            newest = Generation(ring.next_generation, rotations if ring.kept else 0, root)
            rings[hsm] = Keyring((*ring.kept, newest)[-self.parameters.generations :])
            if len(ring.kept) == self.parameters.generations:
                self.store.clear(key_prefix(hsm, ring.kept[0].number))
        self._save(rings, self.keyrings.counting(rotations))
        return set(doubtful)

    def _make_slices(self, hsms: list[int]) -> bool:
        parameters, rings = self.parameters, self.keyrings.of(hsms)
        requests = {
            hsm: m.MakeSlots(ring.next_generation, ring.slices)
            for hsm, ring in rings.items()
            if ring.slices < m.slices_in(parameters)
        }
        changes: dict[str, bytes | None] = {}
        moved = {}
        for hsm, made in self.fleet.granted(requests, m.Slice).items():
            ring, slots = rings[hsm], m.slice_slots(parameters, rings[hsm].slices)
            nodes = key_tree.path_nodes(parameters.depth, slots)
            if (len(made.blocks), len(made.public_keys)) == (len(nodes), len(slots)):
                tree = Tree(self.store, parameters.depth, hsm, ring.next_generation)
                changes |= tree.changes(dict(zip(nodes, made.blocks, strict=True)))
                changes |= file_slice(self.engine, tree, ring.slices, made.public_keys)
                moved[hsm] = replace(ring, slices=ring.slices + 1)
        self._save(moved, changes)
        return bool(moved)

    def _activate(self, hsms: list[int]) -> bool:
        """A puncture that is in doubt comes first, as it was made for the keys that are there."""
        ready = {
            hsm: replace(ring, activating=True)
            for hsm, ring in self.keyrings.of(hsms).items()
            if ring.slices == m.slices_in(self.parameters)
            and (ring.ordered or ring.fill(self.parameters) >= 1)
            and self.store.get(staged_name(hsm)) is None
        }
        self._save(ready)
        return len(self.settle(ready)) < len(ready)

    def _save(self, rings: dict[int, Keyring], together: Changes | None = None) -> None:
        changes = dict(together or {})
        for hsm, ring in rings.items():
            changes |= self.keyrings.changes(hsm, ring)
        if changes:
            self.store.write(changes)
