"""The keys between a small store's anchor and its files, read back from its disk."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from pinfold.errors import InputError
from pinfold.holepunch.filesystem import Medium
from pinfold.holepunch.keys.holepunch import Root
from pinfold.holepunch.keys.key_tree import branch_at, chunk_at
from pinfold.holepunch.keys.root import load_root
from pinfold.holepunch.keys.table import tag_of
from pinfold.holepunch.layout import GROUP, KEYS, TABLE
from pinfold.holepunch.sealing import KEY_SIZE, open_once
from pinfold.primitives.pprf import Pprf
from pinfold.report import style
from pinfold.teaching.seized import PASSWORD
from pinfold.teaching.views import Picture, box, drawing, legend_below

_PLACES = (
    "the anchor",
    "the root block",
    "the branch",
    "the chunk's PPRF key",
    "the table's block",
)
_MOST_DRAWN = 8
_LOOKS: dict[str, style.Look] = {
    "key unchanged": {"facecolor": "white"},
    "new key": {"facecolor": style.YELLOW, "linewidth": 1.8},
}

Chain = list[dict[str, bytes]]  # for each place, its keys by name


def chain_of(medium: Medium, inodes: Mapping[str, int]) -> Chain:
    """Of a store with one chunk, and files that share a block of the table."""
    storage, disk = medium.storage(), medium.disk
    storage.master.unlock(PASSWORD)
    storage.keys.load()
    branch_key = Root.parse(load_root(disk, storage.master))[1][:KEY_SIZE]
    chunk_key = _open(branch_key, disk.read(KEYS, branch_at(0)))[:KEY_SIZE]
    pprf = Pprf(medium.settings.depth, _open(chunk_key, disk.read(KEYS, chunk_at(0))))
    tag = tag_of(disk.read(TABLE, min(inodes.values()) // GROUP))
    return [
        {"master key": storage.master.key},
        {"branch's key": branch_key},
        {"chunk's key": chunk_key},
        {f"value at tag {tag}": pprf(tag)},
        {name: storage.keys.key_of(number) for name, number in inodes.items()},
    ]


def _open(key: bytes, block: bytes) -> bytes:
    contents = open_once(key, block)
    assert contents is not None
    return contents


def draw_chains(before: Chain, after: Chain) -> Picture:
    if (files := len(after[-1])) > _MOST_DRAWN:
        raise InputError(f"more than {_MOST_DRAWN} files are too many to draw")
    panels = {"The keys": after} if before == after else {"Before": before, "After": after}
    old = {key for keys in before for key in keys.values()}
    height = (0.25 * files + 0.7) * len(panels) + 0.3
    with drawing("The chain of keys from the anchor to each file", height) as picture:
        grid = picture.figure.subplots(len(panels), squeeze=False)
        for axes, (title, chain) in zip(grid.flat, panels.items(), strict=True):
            axes.set_title(title, loc="left", weight="bold")
            _draw_chain(axes, chain, old)
        if len(panels) > 1:
            legend_below(picture, _LOOKS)
    return picture


def _draw_chain(axes: Axes, chain: Chain, old: set[bytes]) -> None:
    reach = len(chain[-1]) / 2 + 0.2
    axes.set(xlim=(-0.45, len(chain) - 0.5), ylim=(reach, -reach - 0.7))
    axes.set_axis_off()
    for x, (place, keys) in enumerate(zip(_PLACES, chain, strict=True)):
        axes.text(x, -reach - 0.3, f"in {place}", ha="center", va="center", size=7, style="italic")
        for row, (name, key) in enumerate(keys.items()):
            y = row - (len(keys) - 1) / 2
            look = _LOOKS["key unchanged" if key in old else "new key"]
            box(axes, x, y, f"{name}: {key.hex()[:4]}", look, 7)
            if x:
                axes.plot([x - 1, x - 0.55, x - 0.4, x], [0, 0, y, y], color="#555555", lw=0.8)
