"""Every file key that the master keys lead to, through any version of any block.

Nothing here trusts a count, or asks whether a key is still in use.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from pinfold.holepunch.evidence.carving import Carving, without_tag
from pinfold.holepunch.evidence.remains import Remains
from pinfold.holepunch.inode_table import GROUP_BLOCKS
from pinfold.holepunch.keys import eraser
from pinfold.holepunch.keys.holepunch import Root
from pinfold.holepunch.keys.key_tree import (
    FAN_OUT,
    NODES_PER_CHUNK,
    branch_at,
    chunk_at,
    split_keys,
)
from pinfold.holepunch.keys.plain import file_key
from pinfold.holepunch.keys.root import BOTH, open_root
from pinfold.holepunch.keys.table import TableBlock, regions_of, tag_of
from pinfold.holepunch.layout import GROUP, INODES
from pinfold.holepunch.sealing import KEY_SIZE, NONCE_SIZE, derive, open_once
from pinfold.holepunch.settings import KEYS_PER_BLOCK, Settings
from pinfold.primitives.pprf import NODE_SIZE, SEED_SIZE, Kind, Pprf, children_of

Position = tuple[int, int]  # of a seed: its level, and the leading bits of the points under it


class Closure:
    def __init__(self, remains: Remains, carving: Carving, settings: Settings) -> None:
        self._remains, self._carving, self._settings = remains, carving, settings
        self._found: dict[int, list[list[bytes]]] = defaultdict(list)  # runs of keys, by the first
        self._run = eraser.FAN_OUT if settings.scheme == "eraser" else GROUP
        searches = {"holepunch": self._holepunch, "eraser": self._eraser, "plain": self._plain}
        searches[settings.scheme]()

    def keys_of(self, inode: int) -> set[bytes]:
        at = inode % self._run
        return {keys[at] for keys in self._found.get(inode - at, ()) if at < len(keys)}

    def _roots(self) -> Iterator[bytes]:
        for block in self._remains.versions(0, *BOTH):
            for key in self._carving.master_keys:
                if contents := open_root(key, block):
                    yield contents
                elif block in self._carving.doubtful:
                    nonce, body = block[8 : 8 + NONCE_SIZE], block[8 + NONCE_SIZE :]
                    yield without_tag(derive(key, "root"), nonce, body)

    def _plain(self) -> None:
        for group in {number // GROUP_BLOCKS for number in self._remains.numbers(INODES)}:
            numbers = range(group * GROUP, (group + 1) * GROUP)
            for key in self._carving.master_keys:
                self._found[group * GROUP].append([file_key(key)] * len(numbers))

    def _eraser(self) -> None:
        levels = eraser.widths(self._settings.groups)
        opened = {(0, contents[4:]) for contents in self._roots()}
        for level in reversed(range(len(levels))):
            entries = {
                (index, block[at * eraser.ENTRY_SIZE :][: eraser.ENTRY_SIZE])
                for parent, block in opened
                for at in range(eraser.FAN_OUT)
                if (index := parent * eraser.FAN_OUT + at) < levels[level]
            }
            opened = set()
            for index, entry in entries:
                region, number = eraser.place_of((level, index), levels)
                for block in self._remains.versions(number, region) if any(entry) else ():
                    if contents := eraser.open_child(entry, 0, block):
                        opened.add((index, contents))
        for leaf, contents in opened:
            starts = range(0, len(contents), eraser.ENTRY_SIZE)
            self._found[leaf * eraser.FAN_OUT].append([contents[s : s + KEY_SIZE] for s in starts])

    def _holepunch(self) -> None:
        roots = [Root.parse(contents) for contents in self._roots()]
        seeds = _Seeds(self._settings.depth, self._chunks([keys for _, keys in roots]))
        seeds.placed[0, 0].update(root.next_seed for root, _ in roots if any(root.next_seed))
        regions = regions_of(copied=True)
        for group in self._remains.numbers(*regions):
            for block in self._remains.versions(group, *regions):
                for key in seeds.values_at(tag_of(block)):
                    if opened := TableBlock.opened(group, block, key):
                        keys = bytes(opened.keys)
                    elif block in self._carving.doubtful:
                        keys = without_tag(key, block[8:16], block[16:])
                    else:
                        continue
                    self._found[group * GROUP].append(split_keys(keys, KEYS_PER_BLOCK))

    def _chunks(self, roots: list[bytes]) -> set[tuple[int, bytes]]:
        opened = {(0, keys) for keys in roots}
        for place in (branch_at, chunk_at):
            keys = {
                (parent * FAN_OUT + at, key)
                for parent, contents in opened
                for at, key in enumerate(split_keys(contents, len(contents) // KEY_SIZE))
                if any(key)
            }
            opened = {
                (index, contents)
                for index, key in keys
                for block in self._remains.versions(place(index), *BOTH)
                if (contents := open_once(key, block) or self._unchecked(key, block))
            }
        return opened

    def _unchecked(self, key: bytes, block: bytes) -> bytes | None:
        return without_tag(key, b"", block) if block in self._carving.doubtful else None


class _Seeds:
    """Those in any version of any chunk, wherever any version of the nodes above puts them."""

    def __init__(self, depth: int, chunks: set[tuple[int, bytes]]) -> None:
        self._depth, self._subtree = depth, cache(Pprf.from_seed)
        self.placed: dict[Position, set[bytes]] = defaultdict(set)
        nodes: dict[int, set[bytes]] = defaultdict(set)
        for chunk, contents in chunks:
            for at in range(NODES_PER_CHUNK):
                if (node := contents[at * NODE_SIZE : (at + 1) * NODE_SIZE])[-1]:
                    nodes[chunk * NODES_PER_CHUNK + at].add(node)
        reached, row = set(), {(0, 0)}
        for level in range(depth + 1):
            below = set()
            for index, prefix in row:
                reached.add(index)
                for node in nodes.get(index, ()):
                    if node[-1] == Kind.SEED:
                        self.placed[level, prefix].add(node[:SEED_SIZE])
                    elif node[-1] == Kind.INNER:
                        left, right = children_of(node)
                        below |= {(left, 2 * prefix), (right, 2 * prefix + 1)}
            row = below
        strays = (node for index in nodes.keys() - reached for node in nodes[index])
        self._strays = {node[:SEED_SIZE] for node in strays if node[-1] == Kind.SEED}

    def values_at(self, tag: int) -> Iterator[bytes]:
        """A seed whose place is unknown is tried at every level."""
        for level in range(self._depth + 1):
            height = self._depth - level
            for seed in (*self.placed.get((level, tag >> height), ()), *self._strays):
                yield self._subtree(height, seed)(tag % 2**height)
