"""How likely each PIN is: all alike, or as counted in a user's CSV file."""

import csv
import re
import warnings
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from pinfold.common.numbers import check_whole, read_number
from pinfold.common.user_files import read_text
from pinfold.errors import InputError

LEAST_DIGITS, MAX_DIGITS = 3, 12
MAX_FILE_BYTES = 2**26  # a count for every PIN of six digits takes about 10 MB

_ZEROS = "if a spreadsheet dropped their leading zeros, format the column as text"
_COUNT_TITLE = re.compile(r"count|freq|occur|users|people|times|weight|^n$")
_PIN_TITLE = re.compile(r"pin|code|pass")
_OTHERS = re.compile(r"(all )?(the )?(others?|rest)( pins)?")
_TOTAL = re.compile(r"(grand )?(total|sum):?")


@dataclass(frozen=True)
class PinSpace:
    size: int
    groups: tuple[tuple[float, int], ...]  # a chance, and how many PINs have it; likeliest first
    source: str = ""
    counted: str = ""  # what was read from it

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
    if number is None:
        raise InputError(f"{name} is a number, or the path of a CSV file, not {given!r:.40}")
    check_whole(
        name,
        int(number) if number and number.is_integer() else given,
        10**LEAST_DIGITS,
        10**MAX_DIGITS,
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
    lengths = set(map(len, counts))
    if len(lengths) > 1:
        warnings.warn(f"{path} has PINs of several lengths; {_ZEROS}", stacklevel=2)
    size = sum(10**length for length in lengths)
    total += others
    groups = [(count / total, many) for count, many in Counter(counts.values()).items()]
    if others:
        if (unlisted := size - len(counts)) == 0:
            raise InputError(f"{path} counts other PINs, but lists every one")
        groups.append((others / total / unlisted, unlisted))
    read = f"{len(counts):,} listed; {total:,} users"
    return PinSpace(size, tuple(sorted(groups, reverse=True)), path.name, read)


def _entries(text: str) -> Iterator[tuple[str, int]]:
    """Each PIN with its count. The empty PIN stands for all that are not listed."""
    # A quoted cell or a title may hold any of these, so take the one that follows most numbers.
    sample = text[:65536]
    delimiter = max(";\t|,", key=lambda d: len(re.findall(rf'(?m)^.*\d"? *[{d}] *"?\d', sample)))
    reader = csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)
    pin_at, count_at, width, begun, total = 0, 1, 2, False, 0
    for row in reader:
        cells, line = [cell.strip().lower() for cell in row], f"line {reader.line_num}"
        if not any(cells) or cells[0].startswith("#"):
            continue
        if titled := _columns(cells, line):
            (pin_at, count_at), width, begun = titled, len(cells), True
            continue
        cells += [""] * width
        pin, count = cells[pin_at].strip("'=\""), cells[count_at]
        if (pin.isascii() and pin.isdigit()) or _OTHERS.fullmatch(pin):
            if any(cells[width:]):
                raise InputError(
                    f"{line} has more than {width} cells; title the columns pin and count, "
                    "and quote a count that has commas"
                )
            if pin.isdigit() and not LEAST_DIGITS <= len(pin) <= MAX_DIGITS:
                raise InputError(
                    f"{line}: PINs have {LEAST_DIGITS} to {MAX_DIGITS} digits; {_ZEROS}"
                )
            begun, total = True, total + (users := _count(count, line))
            yield pin if pin.isdigit() else "", users
        elif any(map(_TOTAL.fullmatch, cells)) or (not pin and read_number(count) == total):
            continue
        elif begun or 2 * sum(map(str.isdigit, pin)) > len(pin):  # and so no title
            raise InputError(f"{line}: the PIN is not all digits")


def _columns(cells: list[str], line: str) -> tuple[int, int] | None:
    """Where the PIN and the count are, if this row gives the columns' titles."""
    if cells[0].isdigit():
        return None
    counts = [at for at, cell in enumerate(cells) if _COUNT_TITLE.search(cell)]
    pins = [at for at, cell in enumerate(cells) if _PIN_TITLE.search(cell) and at not in counts]
    pins = [cells.index("pin")] if "pin" in cells else pins
    counts = [cells.index("count")] if "count" in cells else counts
    if not pins or not counts:
        return None
    if len(pins) > 1 or len(counts) > 1:
        raise InputError(f"{line}: which columns are meant? Title just those pin and count")
    return pins[0], counts[0]


def _count(cell: str, line: str) -> int:
    if cell.isascii() and cell.isdigit() and len(cell) < 16:
        return int(cell)
    if re.fullmatch(r"\d{1,3}(\.\d{3})+", cell):
        raise InputError(f"{line}: the count {cell} is ambiguous; leave out the points")
    number = read_number(re.sub(r"(?<=\d)[\s'](?=\d{3})", "", cell))
    if number is None or not 0 <= number < 1e15 or not number.is_integer():
        raise InputError(f"{line}: a count is a whole number, not {cell!r:.40}")
    return int(number)
