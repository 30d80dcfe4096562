"""How the log's costs grow with its size. It is its own process, to measure its memory."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from math import log2
from pathlib import Path
from statistics import median

from pinfold.bench.figure import Figure
from pinfold.common.temporary import temporary_folder
from pinfold.engines import new_engine
from pinfold.errors import PinfoldError
from pinfold.hardware.block_store import SqliteStore
from pinfold.models.process_memory import peak_bytes
from pinfold.models.timing import seconds
from pinfold.primitives.merkle_dictionary import EMPTY, Dictionary, Entry, does_include
from pinfold.safetypin import log_update
from pinfold.safetypin.log_nodes import LogNodes

_BATCH = 200  # entries in each timed update
_REPEATS = 5


def log(sizes: Sequence[int] = (10**4, 10**5, 10**6)) -> Iterator[Figure]:
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-m", __name__, *map(str, sizes)],
        capture_output=True,
        check=True,
    )
    rows = json.loads(done.stdout)
    for size, (insert, proof, _) in zip(sizes, rows, strict=True):
        yield Figure(f"an insertion among {size:,}, with its proof", insert * 1e6, "µs")
        yield Figure(f"an inclusion proof among {size:,}", proof * 1e6, "µs")
    logarithmic, first, last = log2(sizes[-1]) / log2(sizes[0]), rows[0], rows[-1]
    # Twice the logarithm leaves room for a tree that no longer fits in any cache.
    yield Figure("growth of an insertion", last[0] / first[0], "times").at_most(2 * logarithmic)
    yield Figure("growth of a proof", last[1] / first[1], "times").at_most(2 * logarithmic)
    yield Figure("baseline: growth of the logarithm", logarithmic, "times", "modelled")
    for size, (_, _, megabytes) in zip(sizes, rows, strict=True):
        yield Figure(f"peak memory up to {size:,}", megabytes, "MB")


class _Log:
    """The provider's part in an update, without the HSMs."""

    def __init__(self, store: SqliteStore) -> None:
        self._engine, self._store = new_engine(), store
        self.digest, self.size = EMPTY, 0

    def dictionary(self) -> Dictionary:
        return Dictionary(self._engine, LogNodes(self._store, 0), self.digest)

    def add(self, count: int, *, with_proofs: bool) -> list[Entry]:
        entries, nodes = (
            [Entry(os.urandom(32), os.urandom(32)) for _ in range(count)],
            LogNodes(self._store, 0),
        )
        if with_proofs:
            log_update.cut(self._engine, self.dictionary(), entries, count)
        self.digest = Dictionary(self._engine, nodes, self.digest).extended(entries).digest()
        self._store.write(nodes.changes(self.digest))
        self.size += count
        return entries

    def prove(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            proof = self.dictionary().prove_includes(entry)
            if proof is None or not does_include(self._engine, self.digest, entry, proof):
                raise PinfoldError("an entry of the benchmark's log has no proof")


def _measure(log: _Log, size: int) -> tuple[float, float, float]:
    old: list[Entry] = []
    while log.size < size:
        old = log.add(min(size - log.size, log_update.MAX_ENTRIES), with_proofs=False)
    insert = median(seconds(lambda: log.add(_BATCH, with_proofs=True)) for _ in range(_REPEATS))
    samples = [old[n::_REPEATS][:_BATCH] for n in range(_REPEATS)]
    proof = median(seconds(partial(log.prove, sample)) / len(sample) for sample in samples)
    return insert / _BATCH, proof, _peak_megabytes()


def _peak_megabytes() -> float:
    if peak := peak_bytes(os.getpid()):
        return peak / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    with (
        temporary_folder() as folder,
        closing(SqliteStore(Path(folder, "log"), create=True)) as kept,
    ):
        growing = _Log(kept)
        print(json.dumps([_measure(growing, int(size)) for size in sys.argv[1:]]))
