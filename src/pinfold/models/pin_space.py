"""How likely each PIN is: all alike, or as counted in a user's CSV file."""

import csv
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from pinfold.common.numbers import check_whole, read_number
from pinfold.common.user_files import read_text
from pinfold.errors import InputError

LEAST_PINS, MAX_DIGITS = 1000, 12
MAX_FILE_BYTES = 2**26  # a count for every PIN of six digits takes about 10 MB

_COUNT_TITLE = re.compile(r"count|freq|occur|users|people|times|weight|^n$")
_PIN_TITLE = re.compile(r"pin|code|pass")
_OTHERS = re.compile(r"(all )?(the )?(others?|rest)( pins)?")
_TOTAL = re.compile(r"(grand )?(total|sum):?")


@dataclass(frozen=True)
class PinSpace:
    size: int
    groups: tuple[tuple[float, int], ...]  # a chance, and how many PINs have it; likeliest first
    source: str = ""

    @classmethod
    def uniform(cls, size: int) -> "PinSpace":
        return cls(size, ((1 / size, size),))

    def __str__(self) -> str:
        return self.source or f"{self.size:,}"

    def chance(self, pins: float) -> float:
        """That a user's PIN is among this many of the likeliest."""
        total = 0.0
        for each, many in self.groups:
            total += each * min(many, pins)
            if (pins := pins - many) <= 0:
                break
        return min(total, 1)

    def most_within(self, chance: float) -> int:
        """How many of the likeliest PINs have no more than this chance together."""
        return bisect_right(range(1, self.size + 1), chance * (1 + 1e-12), key=self.chance)


def read_pins(name: str, given: object) -> PinSpace:
    """Takes a number of equally likely PINs, or the path of a file."""
    if isinstance(given, PinSpace):
        return given
    number = read_number(given)
    if number is None and isinstance(given, str | PathLike):
        return _read_file(Path(given))
    check_whole(
        name, int(number) if number and number.is_integer() else given, LEAST_PINS, 10**MAX_DIGITS
    )
    return PinSpace.uniform(int(number or 0))


def _read_file(path: Path) -> PinSpace:
    text, counts = read_text(path, MAX_FILE_BYTES), Counter[str]()
    try:
        for pin, count in _entries(text):
            counts[pin] += count
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    others, total = counts.pop("", 0), counts.total()
    if not total:
        raise InputError(f"{path} has no row of a PIN and its count")
    size = sum(10**length for length in set(map(len, counts)))
    if size < LEAST_PINS:
        raise InputError(f"{path}: its PINs have under three digits; is that column the PIN?")
    total += others
    groups = [(count / total, many) for count, many in Counter(counts.values()).items()]
    if others:
        if (unlisted := size - len(counts)) == 0:
            raise InputError(f"{path} counts other PINs, but lists every one")
        groups.append((others / total / unlisted, unlisted))
    return PinSpace(size, tuple(sorted(groups, reverse=True)), path.name)


def _entries(text: str) -> Iterator[tuple[str, int]]:
    """Each PIN with its count. The empty PIN stands for all that are not listed."""
    # A quoted cell or a title may hold any of these, so take the one that follows most numbers.
    sample = text[:65536]
    delimiter = max(";\t|,", key=lambda d: len(re.findall(rf'(?m)^.*\d"? *[{d}] *"?\d', sample)))
    reader = csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)
    pin_at, count_at, width, begun = 0, 1, 2, False
    for row in reader:
        cells = [cell.strip().lower() for cell in row]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if titled := _columns(cells):
            (pin_at, count_at), width = titled, len(cells)
            continue
        cells += [""] * width
        pin, line = cells[pin_at].strip("'=\""), f"line {reader.line_num}"
        if pin.isascii() and pin.isdigit():
            if len(pin) > MAX_DIGITS:
                raise InputError(f"{line}: a PIN has at most {MAX_DIGITS} digits")
            if any(cells[width:]):
                raise InputError(
                    f"{line} has more than {width} cells; title the columns pin and count, "
                    "and quote a count that has commas"
                )
            begun = True
            yield pin, _count(cells[count_at], line)
        elif _OTHERS.fullmatch(pin):
            yield "", _count(cells[count_at], line)
        elif begun and not any(map(_TOTAL.fullmatch, cells)):
            raise InputError(f"{line}: the PIN is not all digits")


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where the PIN and the count are, if this row gives the columns' titles."""
    if cells[0].isdigit():
        return None
    counts = [at for at, cell in enumerate(cells) if _COUNT_TITLE.search(cell)]
    pins = [at for at, cell in enumerate(cells) if _PIN_TITLE.search(cell) and at not in counts]
    return (pins[0], counts[0]) if pins and counts else None


def _count(cell: str, line: str) -> int:
    if cell.isascii() and cell.isdigit() and len(cell) < 16:
        return int(cell)
    if re.fullmatch(r"\d{1,3}(\.\d{3})+", cell):
        raise InputError(f"{line}: the count {cell} is ambiguous; leave out the points")
    number = read_number(re.sub(r"(?<=\d)[\s'](?=\d{3})", "", cell))
    if number is None or not 0 <= number < 1e15 or not number.is_integer():
        raise InputError(f"{line}: a count is a whole number, not {cell!r:.40}")
    return int(number)
