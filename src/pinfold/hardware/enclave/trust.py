"""Which enclaves are trusted: this Pinfold's build of a program, and those of earlier releases.

A store is sealed to the enclave that made it, and keeps a copy of that image.
"""

import re
from functools import cache
from importlib.resources import files

from pinfold.errors import InputError
from pinfold.hardware.enclave import image

RELEASED = "released.txt"  # each line has a program and a measurement


def released(program: str) -> set[str]:
    lines = files(__package__).joinpath(RELEASED).read_text("ascii").splitlines()
    return {line.split()[1] for line in lines if line.startswith(f"{program} ")}


@cache
def current(program: str) -> str:
    return image.measure(image.build(program)).hex()


def is_trusted(program: str, measurement: bytes, only: str | None = None) -> bool:
    """`only` is a measurement that the user has chosen, in place of all others."""
    found = measurement.hex()
    return found == only if only else found in released(program) or found == current(program)


def read_hash(text: str | None, what: str) -> str | None:
    """A measurement or a fingerprint, as someone has typed it."""
    if text is None:
        return None
    digits = re.sub(r"[\s:]", "", text).lower() if isinstance(text, str) else ""
    if not re.fullmatch(r"[0-9a-f]{64}", digits):
        raise InputError(f"{what} is 64 hexadecimal digits")
    return digits
