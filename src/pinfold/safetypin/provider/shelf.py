"""Each user's latest backup. A new one replaces the old only once it is durable."""

from collections.abc import Iterator
from dataclasses import dataclass

from pinfold.common.encoding import Format, Record
from pinfold.common.randomness import Random
from pinfold.errors import Conflict, StoreDamaged
from pinfold.hardware.blob_store import BlobStore
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.envelope import Envelope
from pinfold.safetypin.errors import UnknownUser


class Part(Record):
    blob: str
    size: int


class Item(Record):
    envelope: Envelope
    salt_envelope: Envelope | None
    parts: tuple[Part, ...]  # a full backup, then each increment

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


ITEM = Format[Item]("record of a backup", Item, limit=m.REQUEST.limit + 2**16)
_ESCROW = Format[m.Escrow]("record of an escrowed key", m.Escrow, limit=m.REQUEST.limit)


def _folder(kind: str, user: str) -> str:
    return f"{kind}/{user.encode().hex()}/"


@dataclass
class Shelf:
    store: BlockStore
    blobs: BlobStore
    rng: Random

    def users(self) -> list[str]:
        return [name.removeprefix("backup/") for name in self.store.keys("backup/")]

    def get(self, user: str) -> Item | None:
        record = self.store.get(f"backup/{user}")
        return ITEM.load(record) if record else None

    def find(self, user: str, serial: bytes | None = None) -> Item:
        item = self.get(user)
        if item is None:
            raise UnknownUser(f"unknown user: there is no backup for {user!r}")
        if serial not in (None, item.envelope.binding.serial):
            raise Conflict(f"the backup of {user!r} has just been replaced; try again")
        return item

    def base(self, upload: m.Upload) -> tuple[Part, ...]:
        """The parts that an upload adds to."""
        item = self.get(upload.user)
        if upload.replaces != (item.envelope.binding.serial if item else None):
            raise Conflict(f"the backup of {upload.user!r} has just changed; try again")
        return item.parts if item and upload.extends else ()

    def reserve(self, user: str) -> str:
        """A name for a new blob. Until a record names it, it is litter, to be swept up."""
        self.sweep(user)
        blob = self.rng(16).hex()
        self.store.write({_folder("litter", user) + blob: b""})
        return blob

    def publish(self, upload: m.Upload, blob: str, together: Changes) -> None:
        litter = _folder("litter", upload.user) + blob
        size = self.blobs.size(blob)
        if self.store.get(litter) is None or size is None:
            raise Conflict(f"another upload for {upload.user!r} has overtaken this one; try again")
        item = Item(upload.envelope, upload.salt_envelope, (*self.base(upload), Part(blob, size)))
        self._replace(upload.user, item, {**together, litter: None})

    def remove(self, user: str) -> None:
        self._replace(user, None, {})

    def abandon(self, user: str, blob: str) -> None:
        item = self.get(user)
        if not item or blob not in [part.blob for part in item.parts]:
            self._discard(_folder("litter", user) + blob)

    def sweep(self, user: str | None = None) -> None:
        for name in self.store.keys("litter/" if user is None else _folder("litter", user)):
            self._discard(name)

    def damage(self, user: str, item: Item) -> str | None:
        for part in item.parts:
            if (size := self.blobs.size(part.blob)) != part.size:
                problem = "is missing" if size is None else f"has {size:,} bytes, not {part.size:,}"
                return f"the store is damaged: the data of {user!r}, {part.blob}, {problem}"
        return None

    def read(self, wanted: m.Download) -> Iterator[bytes]:
        item = self.find(wanted.user, wanted.serial)
        if damage := self.damage(wanted.user, item):
            raise StoreDamaged(damage)
        if wanted.part >= len(item.parts):
            raise StoreDamaged(f"the store is damaged: a part of {wanted.user!r}'s data is missing")
        return self.blobs.get(item.parts[wanted.part].blob)

    def escrows(self, user: str) -> tuple[m.Escrow, ...]:
        """Oldest first."""
        found = (_ESCROW.load(self.store.get(n)) for n in self.store.keys(_folder("escrow", user)))
        return tuple(sorted(found, key=lambda escrow: escrow.envelope.binding.series.start))

    def escrowing(self, user: str, commitment: bytes, escrow: m.Escrow | None) -> Changes:
        return {
            _folder("escrow", user) + commitment.hex(): _ESCROW.encode(escrow) if escrow else None
        }

    def _replace(self, user: str, item: Item | None, together: Changes) -> None:
        old, kept = self.get(user), item.parts if item else ()
        litter = [
            _folder("litter", user) + p.blob for p in (old.parts if old else ()) if p not in kept
        ]
        changes = {**together, **dict.fromkeys(litter, b"")}
        changes |= dict.fromkeys(self.store.keys(_folder("escrow", user)))
        self.store.write(changes | {f"backup/{user}": ITEM.encode(item) if item else None})
        for name in litter:
            self._discard(name)

    def _discard(self, litter: str) -> None:
        self.blobs.remove(litter.rpartition("/")[2])
        self.store.write({litter: None})
