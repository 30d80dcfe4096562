"""A puncturable PRF that is small enough to draw."""

from matplotlib.axes import Axes

from pinfold.common.numbers import check_whole
from pinfold.common.randomness import seeded
from pinfold.errors import InputError
from pinfold.primitives.pprf import SEED_SIZE, Kind, Pprf, Punctured
from pinfold.report import style
from pinfold.teaching.indices import indices
from pinfold.teaching.views import Picture, box, drawing, legend_below

_DEEPEST_DRAWN = 4
_LOOKS: dict[str, style.Look] = {
    "a seed in the key": {"facecolor": style.SKY, "linewidth": 1.8},
    "follows from a seed": {"facecolor": "white"},
    "forgotten": {"facecolor": style.GREY, "linestyle": "--"},
}
_HELD, _DERIVED, _FORGOTTEN = _LOOKS

Node = tuple[int, int]  # its level, and the leading bits of the points under it


class PuncturablePrf:
    """Holepunch's PRF, on the points from 0 to 2^depth - 1."""

    def __init__(self, depth: int, *, seed: int = 0) -> None:
        check_whole("the depth", depth, 1, 64)
        self.depth = depth
        self._key = Pprf.from_seed(depth, seeded(seed, "pprf")(SEED_SIZE))

    def __repr__(self) -> str:
        return f"<PuncturablePrf: depth {self.depth}, and a key of {self.size:,} bytes>"

    def __call__(self, point: int) -> str | None:
        """In hexadecimal, or None once the point is punctured."""
        try:
            return self._key(*self._points(point)).hex()
        except Punctured:
            return None

    @property
    def size(self) -> int:
        """Of the key, in bytes."""
        return len(self._key.nodes)

    @property
    def seeds(self) -> list[str]:
        """Those in the key, each named by the bits that lead to it."""
        return [_bits(node) for node in _seeds(self._key)]

    def puncture(self, *points: int) -> None:
        for point in self._points(*points):
            if self(point):
                self._key.puncture(point)

    def draw(self) -> Picture:
        return draw_key(self._key)

    def _points(self, *points: int) -> list[int]:
        return indices(points, 2**self.depth, "the points")


def draw_key(key: Pprf) -> Picture:
    if key.depth > _DEEPEST_DRAWN:
        raise InputError(f"a tree deeper than {_DEEPEST_DRAWN} is too wide to draw")
    with drawing("The PRF's tree, and the seeds in its key", 0.4 * key.depth + 0.9) as picture:
        _draw_tree(picture.figure.add_subplot(), key)
        legend_below(picture, _LOOKS)
    return picture


def _draw_tree(axes: Axes, key: Pprf) -> None:
    def place(level: int, prefix: int) -> tuple[float, float]:
        return (prefix + 0.5) / 2**level, level

    axes.set(xlim=(0, 1), ylim=(key.depth + 0.8, -0.4))
    axes.set_axis_off()
    held = _seeds(key)
    for level in range(key.depth + 1):
        for prefix in range(2**level):
            (x, y), seed = place(level, prefix), _seed_at((level, prefix), held)
            state = _HELD if (level, prefix) in held else _DERIVED if seed else _FORGOTTEN
            box(axes, x, y, seed.hex()[:4] if seed else "gone", _LOOKS[state], 7)
            if level:
                line = zip(place(level - 1, prefix // 2), (x, y), strict=True)
                axes.plot(*line, color="#555555", linewidth=0.8, linestyle="-" if seed else ":")
            if level == key.depth:
                axes.text(x, y + 0.55, f"{prefix}", ha="center", va="center", size=7)


def _seeds(key: Pprf) -> dict[Node, bytes]:
    return {(level, bits): seed for level, bits, kind, seed in key.walk() if kind == Kind.SEED}


def _seed_at(node: Node, held: dict[Node, bytes]) -> bytes | None:
    level, prefix = node
    for up in range(level + 1):
        if seed := held.get((level - up, prefix >> up)):
            return Pprf.from_seed(up, seed)(prefix % 2**up)
    return None


def _bits(node: Node) -> str:
    level, prefix = node
    return f"{prefix:0{level}b}" if level else ""
