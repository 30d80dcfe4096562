"""A key tree that is small enough to draw."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from matplotlib.axes import Axes

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.engine import Inauthentic
from pinfold.errors import InputError, StoreDamaged
from pinfold.primitives import key_tree
from pinfold.report import style
from pinfold.teaching.indices import indices
from pinfold.teaching.views import Picture, box, drawing, legend_below

_MOST_DRAWN = 16
_LOOKS: dict[str, style.Look] = {
    "key unchanged": {"facecolor": "white"},
    "new key": {"facecolor": style.YELLOW, "linewidth": 1.8},
    "key dropped": {"facecolor": style.GREY, "linestyle": "--"},
}


class KeyTree:
    """An HSM's outsourced array. The HSM holds `root_key`, and the provider holds `blocks`."""

    def __init__(self, items: Sequence[bytes], *, seed: int = 0) -> None:
        if len(items) < 2 or len(items).bit_count() != 1:
            raise InputError("a tree holds 2, 4, 8 or another power of two of items")
        if not all(isinstance(item, bytes) for item in items):
            raise InputError('each item must be bytes, such as b"hello"')
        self._engine, self._rng, self._size = new_engine(), seeded(seed, "key tree"), len(items)
        self.depth = self._size.bit_length() - 1
        self._root = key_tree.new_root(self._rng)
        self.blocks = self._set_up(self.root_key, dict(enumerate(items)))
        self._keys_before = self._keys()

    def __repr__(self) -> str:
        return f"<KeyTree: {self._size:,} items, in {len(self.blocks):,} blocks>"

    @property
    def root_key(self) -> bytes:
        return self._root.secret

    def read(self, item: int) -> bytes | None:
        """None once it is deleted. Raises StoreDamaged at a stale or altered block."""
        with _authentic():
            return self._paths([item]).read(item)

    def delete(self, *items: int) -> None:
        """In one pass, as a puncture does."""
        if not items:
            raise InputError("name at least one item to delete")
        with _authentic():
            paths = self._paths(items)
        self._keys_before = self._keys()
        self._root, written = paths.delete(self._rng)
        self.blocks.update(written)

    def opened_by(self, root_key: bytes, *stores: Mapping[int, bytes]) -> dict[int, bytes]:
        """The items that a thief gets from a root key and any copies of the blocks."""
        # The first root key yields the first inner blocks too, whether or not anyone kept them.
        opened = self._open(root_key, [*stores, self._set_up(root_key, {})])
        return {node - self._size: opened[node] for node in opened if node >= self._size}

    def draw(self) -> Picture:
        """Each node's number and the start of its key: before the last deletion, and after."""
        if self._size > _MOST_DRAWN:
            raise InputError(f"a tree of more than {_MOST_DRAWN} items is too wide to draw")
        before, now = self._keys_before, self._keys()
        panels = {"The key tree": now} if before == now else {"Before": before, "After": now}
        height = (0.5 * self.depth + 0.85) * len(panels) + 0.2
        with drawing("The key tree, with the key of each node", height) as picture:
            grid = picture.figure.subplots(len(panels), squeeze=False)
            for axes, (title, keys) in zip(grid.flat, panels.items(), strict=True):
                axes.set_title(title, loc="left", weight="bold")
                self._draw_panel(axes, keys, before)
            if len(panels) > 1:
                legend_below(picture, _LOOKS)
        return picture

    def _set_up(self, root_key: bytes, items: Mapping[int, bytes]) -> dict[int, bytes]:
        root, every = key_tree.Key(root_key, original=True), range(self._size)
        whole = key_tree.Paths(self._engine, self.depth, root, every, {}, derive=True)
        return whole.original_blocks(items)

    def _paths(self, items: Sequence[int]) -> key_tree.Paths:
        wanted = indices(items, self._size, "the items")
        return key_tree.Paths(self._engine, self.depth, self._root, wanted, self.blocks)

    def _open(self, root_key: bytes, stores: Sequence[Mapping[int, bytes]]) -> dict[int, bytes]:
        """What each block holds, of those that open on the way down from a root key."""
        opened: dict[int, bytes] = {}
        pending = [(key_tree.ROOT, root_key)]
        for node, key in pending:  # which grows, by the children of each block that opens
            for block in {store[node] for store in stores if node in store}:
                flags = b"" if node >= self._size else block[:1]
                with suppress(Inauthentic):
                    opened[node] = pair = self._engine.open(key, node, block[len(flags) :], flags)
                    if flags:
                        pending += [(2 * node, pair[:16]), (2 * node + 1, pair[16:])]
        return opened

    def _keys(self) -> dict[int, bytes]:
        """Of every node whose block still opens."""
        opened = self._open(self.root_key, [self.blocks])
        below = {n: opened[n // 2][16 * (n % 2) :][:16] for n in opened if n != key_tree.ROOT}
        return {key_tree.ROOT: self.root_key} | below

    def _draw_panel(self, axes: Axes, keys: dict[int, bytes], before: dict[int, bytes]) -> None:
        def place(node: int) -> tuple[float, float]:
            level = node.bit_length() - 1
            return (node - 2**level + 0.5) / 2**level, level

        axes.set(xlim=(0, 1), ylim=(self.depth + 0.85, -0.45))
        axes.set_axis_off()
        for node in range(1, 2 * self._size):
            (x, y), key = place(node), keys.get(node)
            state = (
                "key dropped"
                if not key
                else "key unchanged"
                if key == before.get(node)
                else "new key"
            )
            box(axes, x, y, f"#{node}\n{key.hex()[:4] if key else 'gone'}", _LOOKS[state], 7)
            if node != key_tree.ROOT:
                line = zip(place(node // 2), (x, y), strict=True)
                axes.plot(*line, color="#555555", linewidth=0.8, linestyle="-" if key else ":")
            if node >= self._size:
                axes.text(
                    x, y + 0.65, f"item {node - self._size}", ha="center", va="center", size=7
                )
        axes.text(0.56, 0, "← all that the HSM keeps", va="center", size=7.5)


@contextmanager
def _authentic() -> Iterator[None]:
    try:
        yield
    except Inauthentic:
        raise StoreDamaged("a block on the path is stale or altered") from None
