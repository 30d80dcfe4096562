"""TOTP secrets as sites give them, and as people paste them."""

import pytest

from pinfold.errors import InputError
from pinfold.larch.otpauth import Token, read_token

SECRET, KEY = "JBSWY3DPEHPK3PXP", b"Hello!\xde\xad\xbe\xef"
URI = f"otpauth://totp/Shop:ann?secret={SECRET}"


def read(text, algorithm=None, digits=None, period=None):
    return read_token(text, algorithm, digits, period)


@pytest.mark.parametrize(
    "text",
    [
        "jbsw y3dp ehpk 3pxp",
        "JBSW-Y3DP-EHPK-3PXP",
        "JBSW\u00a0Y3DP\u200bEHPK\t3PXP",
        f"\ufeff {SECRET}\r\n",
        f'"{SECRET}"',
        f"\u201c{SECRET}\u201d",
        f"{SECRET}======",
        f"{SECRET}7",  # five bits that fill no byte
        f"<{URI}>",
        f"OTPAUTH://TOTP/?SECRET={SECRET.lower()}%3D%3D",
        "otpauth://totp/x?issuer=x&amp;secret=JBSW+Y3DP%20EHPK3PXP&image=https://x.example/#top",
    ],
)
def test_each_spelling_gives_the_same_key(text):
    token = read(text)
    assert (token.key, token.algorithm, token.digits, token.period) == (KEY, "SHA1", 6, 30)


def test_a_uri_brings_its_names_and_options():
    uri = f"otpauth://totp/Caf%C3%A9%3A%20ann?secret={SECRET}&algorithm=sha-256&digits=8&period=60"
    assert read(uri) == read(uri, "HmacSHA256", 8, 60) == Token(KEY, "SHA256", 8, 60, "Café", "ann")
    assert read(f"{URI}&issuer=Big+Shop").issuer == "Big Shop"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no TOTP secret"),
        ("otpauth://totp/ann?issuer=Shop", "no TOTP secret"),
        (SECRET[:-1], "cut short"),
        (SECRET.replace("B", "8"), "base32"),
        (f"Secret: {SECRET}", "expected a base32 secret"),
        ("A" * 5000, "at most 4,096"),
        (URI.replace("totp", "hotp"), "'hotp'"),
        ("otpauth-migration://offline?data=AAAA", "export of many accounts"),
        (f"{URI}&algorithm=SHA512", "'SHA512' is not supported"),
        (f"{URI}&encoder=steam", "encoder"),
        (f"{URI}&digits=9", "digits must be"),
        (f"{URI}&period=0", "period must be"),
        (f"{URI}&period=30s", "period must be"),
        (f"{URI}&secret={'A' * 16}", "secret twice"),
    ],
)
def test_a_refusal_names_its_cause_and_not_the_secret(text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(text)
    assert SECRET[2:10] not in str(refusal.value)


def test_an_option_must_not_contradict_the_uri():
    assert read(URI, digits=8).digits == 8
    with pytest.raises(InputError, match="URI says digits="):
        read(f"{URI}&digits=6", digits=8)
