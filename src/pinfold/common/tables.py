"""Writing flat records as CSV."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path

from pinfold.common.display import Row
from pinfold.common.files import replacing
from pinfold.common.numbers import read_number

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def columns_of(rows: Iterable[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def write_csv(path: Path, rows: Sequence[Row], *, digits: int = 12) -> None:
    columns = columns_of(rows)
    write_lines(path, columns, ([row.get(name) for name in columns] for row in rows), digits=digits)


def write_lines(
    path: Path, columns: Iterable[str], lines: Iterable[Iterable[object]], *, digits: int = 12
) -> None:
    """NaN is left blank. Text that a spreadsheet would take for a formula gets an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if isnan(value) else f"{value:.{digits}g}"
        if isinstance(value, str) and value.startswith(_FORMULA) and read_number(value) is None:
            return f"'{value}"
        return value

    with replacing(path, private=False) as file:
        writer = csv.writer(
            codecs.getwriter("utf-8")(file, "backslashreplace"), lineterminator="\n"
        )
        writer.writerow(map(cell, columns))
        writer.writerows(map(cell, line) for line in lines)
