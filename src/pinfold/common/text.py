"""One spelling for each name that a user chooses."""

import unicodedata

from pinfold.errors import InputError


def canonical_text(text: str, what: str, least: int, most: int) -> str:
    """NFC, with nothing blank at either end."""
    name = unicodedata.normalize("NFC", text).strip() if isinstance(text, str) else None
    if name is None or not least <= len(name) <= most:
        raise InputError(f"{what} is text of {least} to {most} characters")
    if any(map(is_control, name)):
        raise InputError(f"{what} holds a control character or bytes that are not UTF-8")
    return name


def check_recordable(*places: object) -> None:
    """Of paths that are to be remembered in a file, as text."""
    for place in map(str, places):
        if any(unicodedata.category(char) == "Cs" for char in place):
            raise InputError(f"{place} must be remembered, so its whole path must be UTF-8")


def is_control(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs")
