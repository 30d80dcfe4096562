"""A block of the file key table (section 3.2): a tag, and 127 keys under the PPRF's value there.

The paper's 16 magic bytes are GCM's check here, and its 8 bytes of padding are the nonce.
"""

from dataclasses import dataclass

from pinfold.common.randomness import Random
from pinfold.holepunch.layout import COPY_OF, TABLE, Blocks
from pinfold.holepunch.sealing import KEY_SIZE, seal, unseal
from pinfold.holepunch.settings import KEYS_PER_BLOCK

_COPIED = 2**63  # the tag's first bit
_NONCE_SIZE = 8


@dataclass(slots=True)
class TableBlock:
    tag: int
    keys: bytearray
    copied: bool  # directories' keys are kept twice, so that their files can always be named

    @classmethod
    def fresh(cls, tag: int, rng: Random, *, copied: bool) -> "TableBlock":
        return cls(tag, bytearray(rng(KEYS_PER_BLOCK * KEY_SIZE)), copied)

    @classmethod
    def opened(cls, group: int, block: bytes, wrapping_key: bytes) -> "TableBlock | None":
        keys = unseal(wrapping_key, block[8:], group.to_bytes(4) + block[:8], _NONCE_SIZE)
        return cls(tag_of(block), bytearray(keys), block[0] >= 0x80) if keys else None

    def sealed(self, group: int, wrapping_key: bytes, rng: Random) -> Blocks:
        head = (self.tag | _COPIED * self.copied).to_bytes(8)
        body = seal(wrapping_key, bytes(self.keys), group.to_bytes(4) + head, rng, _NONCE_SIZE)
        return {(region, group): head + body for region in regions_of(copied=self.copied)}


def tag_of(block: bytes) -> int:
    return int.from_bytes(block[:8]) % _COPIED


def regions_of(*, copied: bool) -> tuple[str, ...]:
    return (TABLE, COPY_OF[TABLE]) if copied else (TABLE,)
