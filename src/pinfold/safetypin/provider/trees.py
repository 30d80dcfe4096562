"""The HSMs' outsourced key trees. Neighbouring nodes share a page, so a path takes few reads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pinfold.common.encoding import Format
from pinfold.hardware.block_store import BlockStore, Changes
from pinfold.primitives import key_tree

_PAGE_LEVELS = 6
PAGE = Format[dict[int, bytes]]("page of a key tree", dict[int, bytes])


def page_of(node: int) -> int:
    """The page's top node."""
    return node >> (node.bit_length() - 1) % _PAGE_LEVELS


STAGED = "staged/"


def staged_name(hsm: int) -> str:
    """Where a puncture's new blocks wait, until the HSM has committed to them."""
    return f"{STAGED}{hsm}"


def key_prefix(hsm: int, generation: int) -> str:
    """All that is stored of one generation lies under this."""
    return f"key/{hsm}/{generation}/"


@dataclass
class Tree:
    store: BlockStore
    depth: int
    hsm: int
    generation: int

    def __post_init__(self) -> None:
        self._pages: dict[int, dict[int, bytes]] = {}

    def blocks(self, slots: Sequence[int]) -> dict[int, bytes]:
        """Every node on the slots' paths, with its block, or nothing if it has none to use."""
        blocks = dict.fromkeys(key_tree.path_nodes(self.depth, slots), b"")
        for node in blocks:
            if node == key_tree.ROOT or blocks[node // 2]:
                blocks[node] = self._page(page_of(node)).get(node, b"")
            elif node.bit_length() % _PAGE_LEVELS == 1:  # so nothing in its page is of any use
                self._pages[node] = {}
        return blocks | {2**self.depth + slot: b"" for slot in self.deleted(slots, blocks)}

    def deleted(self, slots: Sequence[int], blocks: Mapping[int, bytes]) -> list[int]:
        return [slot for slot in slots if key_tree.is_deleted(self.depth, slot, blocks)]

    def changes(self, blocks: Mapping[int, bytes]) -> Changes:
        """What would put these blocks in place."""
        new: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
        for node, block in blocks.items():
            new[page_of(node)][node] = block
        return {self.page_name(top): PAGE.encode(self._page(top) | new[top]) for top in new}

    def page_name(self, top: int) -> str:
        return f"{key_prefix(self.hsm, self.generation)}tree/{top}"

    def _page(self, top: int) -> dict[int, bytes]:
        if top not in self._pages:
            data = self.store.get(self.page_name(top))
            self._pages[top] = PAGE.load(data) if data else {}
        return self._pages[top]
