"""A sweep's description: a model, the settings that stay fixed, and those that vary."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import isclose, prod
from typing import Any

from pinfold.common.display import Row
from pinfold.common.names import unknown
from pinfold.common.numbers import read_seconds
from pinfold.common.settings import Settings, build, flag, read_one, setting, tidy
from pinfold.errors import InputError
from pinfold.models.sweep.subjects import Subject

MAX_POINTS = 100_000

_SECTIONS = ["model", "fixed", "grid", "plot", "version"]
_RANGE = ["from", "to", "step", "count", "log"]


def _column(_: str, given: object) -> str:
    return next(iter(tidy({str(given): None})))


@dataclass(frozen=True)
class PlotWishes:
    x: str | None = setting(None, _column, "a column", "else the grid's first input")
    y: str | None = setting(None, _column, "a column", "else the model's main result")
    log_x: bool = flag(False, "whether x is on a logarithmic scale")
    log_y: bool = flag(False, "whether y is")


@dataclass(frozen=True)
class Grid:
    subject: Subject
    fixed: Row
    axes: dict[str, list[Any]]
    plot: PlotWishes

    def points(self) -> Iterator[Row]:
        """The last axis varies fastest."""
        for values in product(*self.axes.values()):
            yield dict(zip(self.axes, values, strict=True))

    def label(self, name: str, value: Any) -> str | float | None:
        """A setting as a cell: a number if it is one."""
        if value is None or isinstance(value, int | float | str):
            return value
        show: Callable[[Any], str] = vars(self.subject.inputs)["__dataclass_fields__"][
            name
        ].metadata["show"]
        return show(value)


def read_grid(description: Settings, find: Callable[[str], Subject]) -> Grid:
    """Every value is checked now, and every file read, so that workers need neither."""
    given = tidy(description)
    for name in given:
        if name not in _SECTIONS:
            raise unknown("key", name, _SECTIONS)
    subject = find(str(given.get("model", "")).strip().lower())
    fixed, varied, plot = (_table(given, name) for name in ("fixed", "grid", "plot"))
    if not varied:
        raise InputError("a sweep needs a [grid] of inputs, each with a list or a range")
    for name in fixed.keys() & varied.keys():
        raise InputError(f"{name!r:.60} is under both [fixed] and [grid]")
    axes = {name: _values(name, values) for name, values in varied.items()}
    _check_size(prod(map(len, axes.values())))
    grid = Grid(
        subject,
        {name: read_one(subject.inputs, name, value) for name, value in fixed.items()},
        {
            name: [read_one(subject.inputs, name, v) for v in values]
            for name, values in axes.items()
        },
        build(PlotWishes, plot),
    )
    for name, values in grid.axes.items():
        if len({grid.label(name, value) for value in values}) < len(values):
            raise InputError(f"two values of {name} are the same, or have the same name")
    return grid


def _table(given: Row, name: str) -> Row:
    table = given.get(name, {})
    if not isinstance(table, Mapping):
        raise InputError(f"{name} must be a table, headed [{name}]")
    return tidy(table)


def _check_size(points: float) -> None:
    if points > MAX_POINTS:
        raise InputError(
            f"the grid has {points:,.0f} points or more, and the limit is {MAX_POINTS:,}"
        )


def _values(name: str, given: Any) -> Sequence[object]:
    if isinstance(given, Mapping):
        return _range(name, tidy(given))
    values = given.tolist() if hasattr(given, "tolist") else given  # such as numpy's
    values = values if isinstance(values, list | tuple | range) else [values]
    if not values:
        raise InputError(f"{name!r:.60} has no values")
    return values


def _range(name: str, given: Row) -> list[float]:
    """A `count` has both ends, and is rounded: in log, to three digits, and
    between whole numbers that leave room, to whole ones.
    """
    for key in given:
        if key not in _RANGE:
            raise unknown("part of a range", key, _RANGE)
    first, last, step, count = (read_seconds(given.get(key)) for key in _RANGE[:4])
    in_log = given.get("log", False)
    if (
        first is None
        or last is None
        or (step is None) == (count is None)
        or not first <= last < 1e18
    ):
        raise InputError(f"the range of {name!r:.60} needs from, a larger to, and step or count")
    if step is not None:
        if not step > 0 or in_log:
            raise InputError(
                f"the range of {name!r:.60} takes a step over 0, and log only with count"
            )
        _check_size(steps := (last - first) / step + 1e-9)
        return [float(f"{first + i * step:.12g}") for i in range(int(steps) + 1)]
    if (
        count is None
        or count < 2
        or not count.is_integer()
        or not isinstance(in_log, bool)
        or (in_log and first <= 0)
    ):
        raise InputError(
            f"the range of {name!r:.60} needs a count of 2 or more, and for log a from over 0"
        )
    _check_size(count)
    parts = (i / (count - 1) for i in range(int(count)))
    values = (
        first * (last / first) ** part if in_log else first + (last - first) * part
        for part in parts
    )
    if in_log:
        values = (
            v if isclose(v, round(v)) or v in (first, last) else float(f"{v:.3g}")
            for v in list(values)
        )
    rounds = first.is_integer() and last.is_integer() and last - first >= count - 1
    return list(
        dict.fromkeys(round(value) if rounds else float(f"{value:.12g}") for value in values)
    )
