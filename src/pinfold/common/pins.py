"""One spelling for each PIN or password, however it was typed."""

import unicodedata

from pinfold.errors import InputError

MAX_PIN_LENGTH = 1024

# Byte-order, zero-width and direction marks, which keyboards and editors add unseen.
_INVISIBLE = dict.fromkeys(
    [0xFEFF, 0x061C, 0x200B, 0x200E, 0x200F, 0x2060, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
)


def canonical_pin(typed: str, what: str = "PIN") -> bytes:
    """NFKC, with the digits of every script as 0-9, and nothing blank at either end."""
    if not isinstance(typed, str):
        raise InputError(f"the {what} must be a string, in which leading zeros count")
    text = unicodedata.normalize("NFKC", typed.translate(_INVISIBLE)).strip()
    if not text:
        raise InputError(f"the {what} is empty")
    if len(text) > MAX_PIN_LENGTH:
        raise InputError(f"the {what} is over the limit of {MAX_PIN_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in text):
        raise InputError(f"the {what} holds a control character or bytes that are not UTF-8")
    return "".join(str(unicodedata.decimal(char, char)) for char in text).encode()


def canonical_new_pin(typed: str, what: str = "PIN") -> bytes:
    """As `canonical_pin`, refusing what a later Unicode version could spell differently."""
    pin = canonical_pin(typed, what)
    if any(unicodedata.category(char) == "Cn" for char in pin.decode()):
        raise InputError(
            f"the {what} holds a character that Unicode {unicodedata.unidata_version} "
            "does not define"
        )
    return pin
