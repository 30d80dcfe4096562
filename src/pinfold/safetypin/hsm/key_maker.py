"""An HSM makes its puncturable keys: a slice at a time, or each slot when it is first wanted.

It stays in service meanwhile, and a power cut loses one slice at most (section 9.1).
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from pinfold.engines.engine import Engine
from pinfold.primitives import key_tree, merkle_list
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.primitives.hashing import hash_to_scalar
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.hsm.checks import Check, expect
from pinfold.safetypin.hsm.state import Device, Keys, Progress, State
from pinfold.safetypin.hsm_messages import Reason
from pinfold.safetypin.slots import keys_statement, root_statement, slot_tree


class KeyMaker:
    def __init__(self, device: Device, forget_puncture: Callable[[], None]) -> None:
        self._device, self._forget_puncture = device, forget_puncture
        self._engine = device.engine

    def make_slots(self, request: m.MakeSlots) -> m.Slice:
        """The next slice of the next key. Asking again for an earlier one gives the same."""
        engine, state = self._engine, self._device.load()
        keys, depth = state.keys, state.parameters.depth
        progress = self._device.load_progress(keys.next_generation)
        in_turn = request.generation == keys.next_generation and request.number <= progress.slices
        expect(in_turn and request.number < m.slices_in(state.parameters), Reason.OUT_OF_ORDER)
        slots = m.slice_slots(state.parameters, request.number)
        paths = key_tree.Paths(engine, depth, keys.next_root, slots, {}, derive=True)
        secrets = _slot_secrets(engine, paths, slots)
        public_keys = engine.public_keys(list(secrets.values()))

        if request.number == progress.slices:
            slices = progress.slices + 1
            roots = [*progress.subtree_roots, slot_tree(engine, public_keys).root]
            while len(roots) > slices.bit_count():
                roots[-2:] = [merkle_list.parent(engine, *roots[-2:])]
            self._device.save_progress(Progress(progress.generation, slices, tuple(roots)))
        return m.Slice(tuple(public_keys), _blocks(paths, depth, slots, secrets))

    def activate(self, request: m.Activate) -> m.SignedRoot:
        """Puts the next key into service and erases the oldest. Asking again changes nothing."""
        device, state = self._device, self._device.load()
        keys, generation = state.keys, request.generation
        progress = device.load_progress(generation)
        if generation != keys.next_generation - 1:
            device.require(Check.NEXT_GENERATION, generation == keys.next_generation)
            device.require(Check.WHOLE_KEY, progress.slices == m.slices_in(state.parameters))
            self._forget_puncture()  # it would bring the oldest root key back
            kept = (*keys.kept, keys.next_root)[-state.parameters.generations :]
            keys = Keys(kept, keys.next_generation + 1, key_tree.new_root(device.rng))
            device.save(replace(state, keys=keys))
        else:  # the root is forgotten once the next key is begun
            expect(progress.slices == m.slices_in(state.parameters), Reason.OUT_OF_ORDER)
        root = progress.subtree_roots[0] if progress.subtree_roots else bytes(32)
        statement = root_statement(self._engine, generation, root)
        return m.SignedRoot(generation, root, device.sign(state.secrets, statement))

    def derive_keys(self, request: m.DeriveKeys) -> m.SignedKeys:
        """In the newest generation."""
        engine, state = self._engine, self._device.load()
        generation = state.keys.next_generation - 1
        secrets = _slot_secrets(engine, self._derive(state, generation, request), request.slots)
        made = dict(zip(secrets, engine.public_keys(list(secrets.values())), strict=True))
        keys = tuple(made.get(slot, DELETED) for slot in request.slots)
        statement = keys_statement(engine, generation, request.slots, keys)
        return m.SignedKeys(generation, keys, self._device.sign(state.secrets, statement))

    def derive_blocks(self, request: m.DeriveBlocks) -> m.DerivedBlocks:
        """The very blocks that `make_slots` would have given."""
        state = self._device.load()
        paths = self._derive(state, request.generation, request)
        secrets = _slot_secrets(self._engine, paths, request.slots)
        return m.DerivedBlocks(_blocks(paths, state.parameters.depth, request.slots, secrets))

    def _derive(
        self, state: State, generation: int, request: m.DeriveKeys | m.DeriveBlocks
    ) -> key_tree.Paths:
        expect(state.parameters.lazy, Reason.OUT_OF_ORDER)
        slots = request.slots
        expect(all(slot < state.parameters.slots for slot in slots))
        return self._device.open_paths(state, generation, slots, request.blocks, derive=True)


def slot_secret(engine: Engine, leaf_key: bytes) -> int:
    """A slot's secret comes from its leaf's key, and so goes when that key does."""
    return hash_to_scalar(engine, "safetypin/slot-secret", leaf_key)


def _slot_secrets(engine: Engine, paths: key_tree.Paths, slots: Sequence[int]) -> dict[int, int]:
    return {slot: slot_secret(engine, key) for slot in slots if (key := paths.leaf_key(slot))}


def _blocks(
    paths: key_tree.Paths, depth: int, slots: Sequence[int], secrets: dict[int, int]
) -> m.Blocks:
    blocks = paths.original_blocks({slot: secret.to_bytes(32) for slot, secret in secrets.items()})
    return tuple(blocks.get(node, b"") for node in key_tree.path_nodes(depth, slots))
