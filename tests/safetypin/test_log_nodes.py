"""The log's nodes, shelved by update."""

from pinfold.common.randomness import seeded
from pinfold.hardware.block_store import MemoryStore
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary, Entry
from pinfold.safetypin.log_nodes import LogNodes


def test_every_state_reads_as_it_does_from_memory(engine):
    rng, store, states = seeded(0, "log"), MemoryStore(), [Dictionary(engine)]
    entries, top = [], EMPTY
    for count in (1, 1, 30, 0, 1, 7, 60):
        entries += (added := [Entry(rng(32), rng(32)) for _ in range(count)])
        top = Dictionary(engine, nodes := LogNodes(store, 0), top).extended(added).digest()
        store.write(changes := nodes.changes(top))
        assert len({name.rpartition("/")[0] for name in changes}) == bool(count)
        states.append(states[-1].extended(added))
    for state in states:
        stored = Dictionary(engine, LogNodes(store, 0), state.digest())
        for entry in entries:
            assert stored.look_up(entry.identifier) == state.look_up(entry.identifier)
