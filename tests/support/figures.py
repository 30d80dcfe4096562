"""What the tests of every paper's figures share."""

import csv
import re

import pytest

from pinfold.common.numbers import read_number
from support import ROOT

COMMITTED = ROOT / "paper_figures"
STALE = "out of date; run `make paper-figures`"


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def check_data_is_current(report, paper, name):
    def cells(folder, as_number):
        rows = rows_of(folder / paper / f"{name}.csv")
        values = [cell for row in rows for cell in row.values()]
        return [cell if (n := read_number(cell)) is None else as_number(n) for cell in values]

    kept = cells(COMMITTED, lambda number: pytest.approx(number, rel=1e-4))
    assert cells(report, float) == kept, STALE


def check_picture_is_current(report, paper, name):
    """Up to rounding, which differs between processors and so changes the hashed ids too."""

    def parts(folder):
        picture = (folder / paper / f"{name}.svg").read_text("utf-8")
        text = re.sub(r"\b[hmp][0-9a-f]{10}\b", "id", picture)
        number = r"-?\d+(?:\.\d+)?"
        return re.split(number, text), list(map(float, re.findall(number, text)))

    (words, numbers), (kept_words, kept_numbers) = parts(report), parts(COMMITTED)
    same = words == kept_words and numbers == pytest.approx(kept_numbers, abs=0.5)
    assert same, STALE


def inputs_read(item, inputs):
    read = set()

    class Watched:
        def __getattr__(self, field):
            read.add(field)
            return getattr(inputs, field)

    item.compute(Watched())
    return read
