"""Each user's latest backup. A new one replaces the old only once it is durable."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pinfold.common.encoding import Format, Record
from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.blob_store import BlobStore
from pinfold.hardware.block_store import BlockStore
from pinfold.safetypin.envelope import Envelope
from pinfold.safetypin.errors import UnknownUser


class Item(Record):
    envelope: Envelope
    blob: str
    size: int


ITEM = Format[Item]("record of a backup", Item)


@dataclass
class Shelf:
    store: BlockStore
    blobs: BlobStore
    rng: Random

    def users(self) -> list[str]:
        return [name.removeprefix("backup/") for name in self.store.keys("backup/")]

    def find(self, user: str) -> Item:
        record = self.store.get(f"backup/{user}")
        if record is None:
            raise UnknownUser(f"unknown user: there is no backup for {user!r}")
        return ITEM.load(record)

    def put(self, user: str, envelope: Envelope, chunks: Iterable[bytes]) -> int:
        self._sweep()
        blob = self.rng(16).hex()
        # Until a record names it, the blob is litter, to be swept up after a crash.
        self.store.write({f"litter/{blob}": b""})
        try:
            self.blobs.put(blob, chunks)
            item = Item(envelope, blob, self.blobs.size(blob) or 0)
            changes = {f"backup/{user}": ITEM.encode(item), f"litter/{blob}": None}
            if replaced := self.store.get(f"backup/{user}"):
                changes[f"litter/{ITEM.load(replaced).blob}"] = b""
            self.store.write(changes)
        finally:
            self._sweep()
        return item.size

    def check(self, user: str, item: Item) -> None:
        size = self.blobs.size(item.blob)
        if size != item.size:
            problem = "is missing" if size is None else f"has {size:,} bytes, not {item.size:,}"
            raise StoreDamaged(
                f"the store is damaged: the data of {user!r}, {item.blob}, {problem}"
            )

    def read(self, user: str, item: Item) -> Iterator[bytes]:
        self.check(user, item)
        return self.blobs.get(item.blob)

    def _sweep(self) -> None:
        for name in self.store.keys("litter/"):
            self.blobs.remove(name.removeprefix("litter/"))
            self.store.write({name: None})
