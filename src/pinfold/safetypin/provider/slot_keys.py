"""The public keys of the HSMs' slots, with what a client needs to trust them."""

from collections.abc import Sequence

from pinfold.common.encoding import Format
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import Changes
from pinfold.primitives import key_tree
from pinfold.primitives.bloom_encryption import DELETED
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.envelope import Series, slots_of
from pinfold.safetypin.provider.trees import Trees, block_name
from pinfold.safetypin.provider_messages import ProvenKeys
from pinfold.safetypin.roster import slot_tree

_LIST = Format[tuple[bytes, ...]]("list of slot keys", tuple[bytes, ...], limit=2**22)


class SlotFiler:
    """Turns the slices that one HSM makes at setup into changes to the store."""

    def __init__(self, engine: Engine, depth: int, hsm: int) -> None:
        self._engine, self._depth, self._hsm = engine, depth, hsm
        self._roots: list[bytes] = []

    def file(self, made: m.Slice) -> Changes:
        number = len(self._roots)
        slots = range(number * m.SLICE, number * m.SLICE + len(made.public_keys))
        nodes = key_tree.path_nodes(self._depth, slots)
        self._roots.append(slot_tree(self._engine, made.public_keys).root)
        changes = {block_name(self._hsm, n): b for n, b in zip(nodes, made.blocks, strict=True)}
        changes[f"slots/{self._hsm}/{number}"] = _LIST.encode(made.public_keys)
        if slots.stop == 2**self._depth:
            changes[f"slots/{self._hsm}/roots"] = _LIST.encode(tuple(self._roots))
        return changes


def slot_keys(trees: Trees, series: Series, hsm: int) -> ProvenKeys | m.SignedKeys | None:
    slots = slots_of(trees.engine, trees.parameters, series, hsm)
    blocks = trees.stored_blocks(hsm, slots)
    if trees.parameters.lazy:
        reply = trees.fleet.ask(hsm, m.DeriveKeys(slots, tuple(blocks.values())), m.SignedKeys)
        return reply if isinstance(reply, m.SignedKeys) else None
    live = [slot for slot in slots if not key_tree.is_deleted(trees.parameters.depth, slot, blocks)]
    return _proven(trees, hsm, slots, live)


def _proven(trees: Trees, hsm: int, slots: Sequence[int], live: Sequence[int]) -> ProvenKeys:
    engine, store = trees.engine, trees.store
    top = MerkleList(engine, _LIST.load(store.get(f"slots/{hsm}/roots")))
    slices = {n: _LIST.load(store.get(f"slots/{hsm}/{n}")) for n in {s // m.SLICE for s in live}}
    subtrees = {number: slot_tree(engine, keys) for number, keys in slices.items()}
    keys, proofs = [], []
    for slot in slots:
        number, offset = divmod(slot, m.SLICE)
        keys.append(slices[number][offset] if slot in live else DELETED)
        proofs.append(subtrees[number].prove(offset) + top.prove(number) if slot in live else ())
    return ProvenKeys(tuple(keys), tuple(proofs))
