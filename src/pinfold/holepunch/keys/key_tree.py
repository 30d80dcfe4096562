"""The PPRF key on disk, in chunks under a tree of three levels (section 3.3 and Figure 1).

The master key opens the root block, whose keys open the branches, whose keys open the chunks. A
block that changes gets a new key, and so does each above it. Every key here seals one block, once.
"""

from collections.abc import Iterable, Iterator

from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, Disk
from pinfold.holepunch.keys.root import BOTH, twice
from pinfold.holepunch.layout import Blocks
from pinfold.holepunch.sealing import KEY_SIZE, TAG_SIZE, open_once, seal_once
from pinfold.primitives.pprf import NODE_SIZE

NODES_PER_CHUNK = (BLOCK - TAG_SIZE) // NODE_SIZE
CHUNK_SIZE = NODES_PER_CHUNK * NODE_SIZE
FAN_OUT = (BLOCK - TAG_SIZE) // KEY_SIZE


def branch_at(branch: int) -> int:
    """The root is block 0, and each branch is followed by its chunks."""
    return 1 + branch * (1 + FAN_OUT)


def chunk_at(chunk: int) -> int:
    return branch_at(chunk // FAN_OUT) + 1 + chunk % FAN_OUT


def chunks_in(size: int) -> int:
    return -(-size // CHUNK_SIZE)


def split_keys(data: bytes, count: int) -> list[bytes]:
    return [data[at * KEY_SIZE : (at + 1) * KEY_SIZE] for at in range(count)]


class KeyTree:
    def __init__(self, disk: Disk, rng: Random) -> None:
        self._disk, self._rng = disk, rng
        self.branch_keys: list[bytes] = []  # which the root block holds
        self._chunk_keys: list[bytes] = []

    @property
    def memory(self) -> int:
        return KEY_SIZE * (len(self.branch_keys) + len(self._chunk_keys))

    def load(self, root_keys: bytes, size: int) -> bytearray:
        """The PPRF key, which has `size` bytes."""
        chunks = chunks_in(size)
        self.branch_keys = split_keys(root_keys, -(-chunks // FAN_OUT))
        for branch, key in enumerate(self.branch_keys):
            self._chunk_keys += split_keys(self._open(key, branch_at(branch))[1], FAN_OUT)
        del self._chunk_keys[chunks:]
        nodes = bytearray()
        for chunk, key in enumerate(self._chunk_keys):
            nodes += self._open(key, chunk_at(chunk))[1][:CHUNK_SIZE]
        del nodes[size:]
        return nodes

    def reserve(self, size: int) -> bool:
        end = chunk_at(chunks_in(size) - 1) + 1
        return all(
            end <= self._disk.size(region) or self._disk.reserve(region, 0, end) for region in BOTH
        )

    def rewrite(self, nodes: bytearray, changed: Iterable[int]) -> Blocks:
        """The blocks of these chunks and of their branches, under new keys."""
        blocks: Blocks = {}
        chunks = sorted(changed)
        for chunk in chunks:
            key = self._rng(KEY_SIZE)
            self._chunk_keys[chunk : chunk + 1] = [key]
            contents = nodes[chunk * CHUNK_SIZE : (chunk + 1) * CHUNK_SIZE]
            blocks |= twice(chunk_at(chunk), _sealed(key, contents))
        for branch in sorted({chunk // FAN_OUT for chunk in chunks}):
            key = self._rng(KEY_SIZE)
            self.branch_keys[branch : branch + 1] = [key]
            below = b"".join(self._chunk_keys[branch * FAN_OUT : (branch + 1) * FAN_OUT])
            blocks |= twice(branch_at(branch), _sealed(key, below))
        return blocks

    def sound_blocks(self) -> Iterator[tuple[int, bytes]]:
        for place, keys in ((branch_at, self.branch_keys), (chunk_at, self._chunk_keys)):
            for index, key in enumerate(keys):
                yield place(index), self._open(key, place(index))[0]

    def _open(self, key: bytes, number: int) -> tuple[bytes, bytes]:
        """The first copy that opens, and its contents."""
        for region in BOTH:
            if contents := open_once(key, block := self._disk.read(region, number)):
                return block, contents
        raise StoreDamaged(f"the store is damaged: both copies of block {number} of its key tree")


def _sealed(key: bytes, contents: bytes | bytearray) -> bytes:
    return seal_once(key, contents.ljust(BLOCK - TAG_SIZE, b"\0"))
