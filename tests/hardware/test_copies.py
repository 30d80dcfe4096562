"""Records stay whole when a write is cut short at any byte."""

import pytest

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.copies import Records

SIZE = 40


class _Flash:
    """Pages that are written a byte at a time, until the power fails."""

    def __init__(self):
        self.pages, self.power = [bytearray(SIZE) for _ in range(3)], None

    def occupied(self):
        return [place for place, page in enumerate(self.pages) if any(page)]

    def load(self, place):
        return bytes(self.pages[place])

    def add(self, copy, taken):
        self._write(place := min({0, 1, 2} - set(taken)), copy)
        return place

    def erase(self, place):
        self._write(place, bytes(SIZE))

    def _write(self, place, data):
        self.pages[place][: len(data[: self.power])] = data[: self.power]
        if self.power is not None and (power := self.power - len(data)) < 0:
            raise DeviceUnavailable("the power failed")
        if self.power is not None:
            self.power = power


@pytest.mark.parametrize("reboot", [False, True])
def test_a_cut_leaves_one_value_and_no_trace_of_the_other(reboot):
    outcomes = []
    for power in range(SIZE + 20):
        records = Records(flash := _Flash(), "flash")
        records.write("root", b"old key")
        records.write("other", b"bystander")
        flash.power = power
        with pytest.raises(DeviceUnavailable):
            records.write("root", b"new key")
        flash.power, records = None, Records(flash, "flash") if reboot else records
        outcomes.append(records.read("root"))
        assert records.read("other") == b"bystander"
        assert (len(flash.occupied()), b"".join(flash.pages).count(b" key")) == (2, 1)
    switch = outcomes.index(b"new key")
    assert (set(outcomes[:switch]), set(outcomes[switch:])) == ({b"old key"}, {b"new key"})
