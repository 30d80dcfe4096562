import pytest

from pinfold.common.encoding import Bytes16, Format, Malformed, Record, Uint
from pinfold.errors import NewerFormat, StoreDamaged


class Pair(Record):
    number: Uint
    name: Bytes16


PAIR = Format("pair", Pair, limit=64)
ENCODED = b"\1\x92\5\xc4\x10" + bytes(16)


def test_a_record_is_a_version_and_an_array():
    assert PAIR.encode(Pair(5, bytes(16))) == ENCODED
    assert PAIR.decode(ENCODED) == PAIR.load(ENCODED) == Pair(5, bytes(16))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\0" + ENCODED[1:],
        ENCODED[:-1],
        ENCODED + b"\0",
        ENCODED + bytes(64),
        ENCODED.replace(b"\5", b"\xcc\5"),  # the same number, spelled longer
        ENCODED.replace(b"\5", b"\xff"),  # -1
        ENCODED.replace(b"\x92", b"\x93") + b"\0",
    ],
)
def test_anything_else_is_refused(data):
    with pytest.raises(Malformed):
        PAIR.decode(data)
    with pytest.raises(StoreDamaged, match="pair"):
        PAIR.load(data)


def test_a_newer_record_is_not_called_damaged():
    with pytest.raises(NewerFormat, match="format 2"):
        PAIR.load(b"\2anything")
