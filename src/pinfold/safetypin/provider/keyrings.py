"""What the provider knows of each HSM's generations of keys."""

from collections.abc import Iterable

from msgspec.structs import replace

from pinfold.common.encoding import Format, Record
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.safetypin import odds
from pinfold.safetypin.hsm_messages import SignedRoot, slices_in
from pinfold.safetypin.parameters import KEYGEN_PACE, Parameters


class Generation(Record):
    number: int
    born: int  # the fleet's count of rotations, with this one
    root: SignedRoot | None
    deleted: int = 0  # slots


class Keyring(Record):
    kept: tuple[Generation, ...]  # oldest first
    slices: int = 0  # of the next key, that are stored
    ordered: bool = False  # the next key is wanted now, however empty the newest is
    activating: bool = False  # the HSM may or may not have put it into service

    @property
    def next_generation(self) -> int:
        return self.kept[-1].number + 1 if self.kept else 0

    def fill(self, parameters: Parameters) -> float:
        """The newest key's punctures, as a fraction of those after which it is rotated."""
        deleted = min(self.kept[-1].deleted, parameters.slots - 0.5) / parameters.slots
        slots, k = parameters.slots, parameters.slots_per_tag
        return odds.punctures_to_delete(deleted, slots, k) / parameters.capacity

    def with_deleted(self, counts: dict[int, int]) -> "Keyring":
        kept = (replace(g, deleted=g.deleted + counts.get(g.number, 0)) for g in self.kept)
        return replace(self, kept=tuple(kept))


_KEYRING = Format[Keyring]("record of an HSM's keys", Keyring)
_COUNT = Format[int]("count of rotations", int)


class Keyrings:
    def __init__(self, parameters: Parameters, store: BlockStore) -> None:
        self._parameters, self._store = parameters, store

    def __getitem__(self, hsm: int) -> Keyring:
        return _KEYRING.load(self._store.get(f"keyring/{hsm}"))

    def of(self, hsms: Iterable[int]) -> dict[int, Keyring]:
        return {hsm: self[hsm] for hsm in hsms}

    def changes(self, hsm: int, ring: Keyring) -> Changes:
        """What would store a keyring, and list it among those that need work if it does."""
        slices = slices_in(self._parameters)
        start = (ring.slices + 1) / (KEYGEN_PACE * slices) if ring.slices < slices else 1
        due = ring.ordered or ring.activating or ring.fill(self._parameters) >= start
        return {f"keyring/{hsm}": _KEYRING.encode(ring), f"due/{hsm}": b"" if due else None}

    def due(self) -> list[int]:
        return [int(name.removeprefix("due/")) for name in self._store.keys("due/")]

    def is_behind(self, hsm: int, next_generation: int) -> bool:
        """Whether the HSM has rotated a key that this store knows nothing of."""
        ring = self[hsm]
        return next_generation > ring.next_generation + ring.activating

    def rotations(self) -> int:
        data = self._store.get("rotations")
        return _COUNT.load(data) if data else 0

    def counting(self, rotations: int) -> Changes:
        return {"rotations": _COUNT.encode(rotations)}
