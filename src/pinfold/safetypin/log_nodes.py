"""The log's dictionary in a block store, so that its size is the disk's and not the memory's.

Under their hashes alone, an update's nodes would each fall on a different page of a large store.
So they are shelved together, under the first bytes of the new digest, and a fork notes the shelves
of its children.
"""

from pinfold.errors import StoreDamaged
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives.merkle_dictionary import EMPTY, NODE_SIZE, children_of

_SHELF = 4  # bytes; two updates may share one


class LogNodes:
    """One period's nodes. New ones are held in memory, for the caller to write or to drop."""

    def __init__(self, store: BlockStore, period: int) -> None:
        self._store, self._prefix = store, f"log/node/{period}/"
        self._new: dict[bytes, bytes] = {}
        self._shelves = {EMPTY: bytes(_SHELF)}  # of the children of the forks that have been read

    def __getitem__(self, digest: bytes) -> bytes:
        """Of an update's new digest, or of a child of a node that has been read."""
        if node := self._new.get(digest):
            return node
        stored = self._store.get(self._name(self._shelves.get(digest, digest[:_SHELF]), digest))
        if stored is None:
            raise StoreDamaged("the store is damaged: a node of the log is missing")
        node, shelves = stored[:NODE_SIZE], stored[NODE_SIZE:]
        self._shelves.update(
            zip(children_of(node), (shelves[:_SHELF], shelves[_SHELF:]), strict=False)
        )
        return node

    def __setitem__(self, digest: bytes, node: bytes) -> None:
        self._new[digest] = node

    def changes(self, top: bytes) -> Changes:
        """Of the update that ends in the digest `top`."""
        own = top[:_SHELF]

        def shelves(node: bytes) -> bytes:
            return b"".join(own if c in self._new else self._shelves[c] for c in children_of(node))

        return {self._name(own, at): node + shelves(node) for at, node in sorted(self._new.items())}

    def _name(self, shelf: bytes, digest: bytes) -> str:
        return f"{self._prefix}{shelf.hex()}/{digest.hex()}"
