"""Which enclaves are trusted: this Pinfold's build of a program, and those of earlier releases.

A store is sealed to the enclave that made it, and keeps a copy of that image.
"""

import re
from functools import cache
from pathlib import Path

from pinfold.errors import BadQuote, InputError
from pinfold.hardware.enclave import image

_RELEASED = Path(__file__).with_name("released.txt")  # each line: a program, and a measurement


def released(program: str) -> set[str]:
    lines = _RELEASED.read_text("ascii").splitlines()
    return {line.split()[1] for line in lines if line.startswith(f"{program} ")}


def release(*programs: str) -> None:
    """In a checkout, lists each as it is now."""
    new = [f"{each} {current(each)}\n" for each in programs if current(each) not in released(each)]
    with _RELEASED.open("a", encoding="ascii") as file:
        file.writelines(new)


@cache
def current(program: str) -> str:
    return image.measure(image.build(program)).hex()


def is_trusted(program: str, measurement: bytes, only: str | None = None) -> bool:
    """`only` is a measurement that the user has chosen, in place of all others."""
    found = measurement.hex()
    return found == only if only else found in released(program) or found == current(program)


def check(program: str, measurement: bytes, only: str | None, party: str) -> None:
    if not is_trusted(program, measurement, only):
        raise BadQuote(
            f"the {party} runs an enclave that you do not trust: "
            f"its measurement is {measurement.hex()}"
        )


def read_hash(text: str | None, what: str) -> str | None:
    """A measurement or a fingerprint, as someone has typed it."""
    if text is None:
        return None
    digits = re.sub(r"[\s:]", "", text).lower() if isinstance(text, str) else ""
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise InputError(f"{what} is 64 hexadecimal digits")
    return digits
