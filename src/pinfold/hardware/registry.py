"""Backends, and how they are found: through the `pinfold.backends` entry points."""

from collections.abc import Callable
from importlib.metadata import entry_points
from pathlib import Path
from typing import Protocol

from pinfold.errors import InputError
from pinfold.hardware.anchor import TrustAnchor
from pinfold.hardware.link import Link

Program = Callable[[TrustAnchor], Link]
"""A device's logic in Python: given its anchor, it answers requests."""


class Backend(Protocol):
    """A fleet of devices. An entry point names a callable from a folder to one of these."""

    caveat: str  # what the backend cannot promise

    def provision(self, index: int) -> None:
        """Makes device `index` exist, blank, whatever it held before."""

    def connect(self, index: int, program: Program) -> Link:
        """A link to the device. A backend whose devices have firmware ignores `program`."""

    def close(self) -> None: ...


def find_backend(name: str) -> Callable[[Path], Backend]:
    found = entry_points(group="pinfold.backends")
    if name not in found.names:
        raise InputError(f"unknown backend {name!r}; installed: {', '.join(sorted(found.names))}")
    factory: Callable[[Path], Backend] = found[name].load()
    return factory
