import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pinfold.common.pins import MAX_PIN_LENGTH, canonical_new_pin, canonical_pin
from pinfold.errors import InputError

ARABIC, DEVANAGARI, FULL_WIDTH = (
    "".join(chr(zero + digit) for digit in range(4)) for zero in (0x660, 0x966, 0xFF10)
)


@pytest.mark.parametrize(
    "typed",
    [ARABIC, DEVANAGARI, FULL_WIDTH, " 0123\t", "0123\r\n", "\ufeff0123", f"\u200f{ARABIC}\u00a0"],
)
def test_other_spellings_of_one_pin_agree(typed):
    assert canonical_pin(typed) == b"0123"


def test_different_pins_stay_different():
    pins = ["0123", "123", "01 23", "0123.0", "cafe", "café", "Café"]
    assert len(set(map(canonical_pin, pins))) == len(pins)


@given(st.text() | st.text(st.characters(categories=["Nd", "Mn", "Ll", "Zs", "Cf", "Sk"])))
def test_recovery_accepts_every_pin_that_backup_does(typed):
    try:
        pin = canonical_new_pin(typed)
    except InputError:
        assume(False)
    spellings = [typed, f" {typed}\r\n", *(unicodedata.normalize(f, typed) for f in ("NFC", "NFD"))]
    assert {canonical_pin(spelling) for spelling in spellings} == {pin}


def test_the_limit_does_not_depend_on_the_spelling():
    assert canonical_pin("e\u0301" * MAX_PIN_LENGTH) == canonical_new_pin("é" * MAX_PIN_LENGTH)


@pytest.mark.parametrize("typed", ["", " \n", "47\n11", "47\0", "47\udc80", "47" * 513, 4711])
def test_a_bad_pin_is_refused_without_being_shown(typed):
    with pytest.raises(InputError) as raised:
        canonical_pin(typed)
    assert "47" not in str(raised.value)


def test_only_a_new_pin_must_be_known_to_this_unicode_version():
    assert canonical_pin("1\U000e0fff")
    with pytest.raises(InputError, match="Unicode"):
        canonical_new_pin("1\U000e0fff")
