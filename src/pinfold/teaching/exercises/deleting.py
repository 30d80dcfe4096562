"""The exercises on Holepunch."""

from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.indices import indices
from pinfold.teaching.laptop import Laptop
from pinfold.teaching.prf import PuncturablePrf


@exercise("seeds")
def _seeds(answer: object) -> str:
    for depth, points in ((2, [2]), (3, [4, 5]), (4, [0, 5, 6]), (8, [3, 64, 70, 71, 200])):
        given = call(answer, depth, list(points))
        if not isinstance(given, list | tuple | set) or not all(isinstance(s, str) for s in given):
            raise Wrong('return a list of texts, such as ["0", "11"]')
        prf = PuncturablePrf(depth)
        prf.puncture(*points)
        where = f"at depth {depth}, punctured at {points}"
        if extra := set(given) - set(prf.seeds):
            raise Wrong(f"{where}, the key has no seed {min(extra)!r:.20}. What would it give?")
        if missing := set(prf.seeds) - set(given):
            raise Wrong(f"{where}, the key has more seeds: you lack {len(missing)}")
    return "The key is the fewest seeds that cover every point but the punctured ones."


@exercise("largest-key")
def _largest_key(answer: object) -> str:
    for depth, count in ((4, 2), (8, 16), (12, 100)):
        points = indices(call(answer, depth, count), 2**depth, "the points")
        if len(points) != count:
            raise Wrong(f"return {count} different points, not {len(points)}")
        spread = [point * 2**depth // count for point in range(count)]
        if (size := _size(depth, points)) < _size(depth, spread):
            raise Wrong(
                f"at depth {depth}, your {count} points give {size:,} bytes. Others give more"
            )
    return "Even this falls short of 2 * depth * 33 bytes a puncture, as the top levels are shared."


def _size(depth: int, points: list[int]) -> int:
    prf = PuncturablePrf(depth)
    prf.puncture(*points)
    return prf.size


@exercise("commit-point")
def _commit_point(answer: object) -> str:
    for scheme in ("holepunch", "plain"):
        deletion = Laptop({"diary": "secret", "notes": "kept"}, scheme).delete("diary")
        cuts = range(len(deletion.steps) + 1)
        truth = next(n for n in cuts if deletion.crash(n, "dropped").restart() == {"notes": "kept"})
        hint = "What does recovery need to find, and when is that sure to be on the disk?"
        expect_near(call(answer, list(deletion.steps)), truth, 0, f"for {scheme}", hint)
    return (
        "From there on the file stays deleted. It is beyond a thief only once the anchor changes."
    )
