"""A sequence of HSM commands, in which one may use what an earlier one made."""

from collections.abc import Callable, Mapping, Sequence

from pinfold.common.encoding import Record
from pinfold.scaletrust.hsm.commands import Arguments, Command, Function, Result


class Step(Record):
    function: Function
    uses: tuple[int, ...]  # handles, or references
    arguments: Arguments


def reference(step: int, which: int = 0) -> int:
    """To the first or second handle that a step makes. It is negative, as no handle is."""
    return -1 - 2 * step - which


def references(step: int, handles: Sequence[int]) -> dict[int, int]:
    return {reference(step, which): handle for which, handle in enumerate(handles[:2])}


def resolved(uses: Sequence[int], made: Mapping[int, int]) -> tuple[int, ...] | None:
    """None if something was not made. The step is then left out, and the rest go on."""
    handles = tuple(made.get(each, 0) if each < 0 else each for each in uses)
    return handles if all(handles) else None


def perform(steps: Sequence[Step], run: Callable[[Command], Result]) -> list[Result | None]:
    made, results = dict[int, int](), list[Result | None]()
    for place, step in enumerate(steps):
        handles = resolved(step.uses, made)
        result = None if handles is None else run(Command(step.function, handles, step.arguments))
        made |= references(place, result.handles if result else ())
        results.append(result)
    return results
