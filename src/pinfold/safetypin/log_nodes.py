"""The log's dictionary in a block store, so that its size is the disk's and not the memory's."""

from pinfold.errors import StoreDamaged
from pinfold.hardware.block_store import BlockStore, Changes


class LogNodes:
    """One period's nodes. New ones are held in memory, for the caller to write or to drop."""

    def __init__(self, store: BlockStore, period: int) -> None:
        self._store, self._prefix = store, f"log/node/{period}/"
        self._new: dict[bytes, bytes] = {}

    def __getitem__(self, digest: bytes) -> bytes:
        node = self._new.get(digest) or self._store.get(self._prefix + digest.hex())
        if node is None:
            raise StoreDamaged("the store is damaged: a node of the log is missing")
        return node

    def __setitem__(self, digest: bytes, node: bytes) -> None:
        self._new[digest] = node

    def changes(self) -> Changes:
        return {self._prefix + digest.hex(): node for digest, node in sorted(self._new.items())}
