"""Backends, and how they are found: through the `pinfold.backends` entry points."""

from collections.abc import Callable
from typing import Protocol

from pinfold.common.plugins import load_plugin, plugin_names
from pinfold.errors import InputError
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.link import Link

_GROUP = "pinfold.backends"

Program = Callable[[FullAnchor], Link]
"""A device's logic in Python: given its anchor, it answers requests."""


class Backend(Protocol):
    """A fleet of devices. An entry point names a callable from a folder to one of these.

    The callable's other parameters are the backend's settings. In a mixed fleet, a backend's
    indices need not start at 0. Three more members are optional:

    - `missing()`, a static method: what to install before it can run here, or None.
    - `discard(first=0)`: destroys its devices from that index on, to free what they hold outside
      the folder, and returns how many it found.
    - `shared = True`: several processes may have it open, if they take turns.
    """

    caveat: str  # what the backend cannot promise

    def provision(self, index: int) -> None:
        """Makes device `index` exist, blank, whatever it held before."""

    def connect(self, index: int, program: Program) -> Link:
        """A link to the device. A backend whose devices have firmware ignores `program`."""

    def close(self) -> None: ...


def backend_names() -> list[str]:
    return plugin_names(_GROUP)


def find_backend(name: str) -> Callable[..., Backend]:
    factory: Callable[..., Backend] = load_plugin(_GROUP, name, "backend")
    return factory


def missing_for(name: str) -> str | None:
    """Why the backend cannot run on this machine, as far as it can tell without a device."""
    try:
        hint: str | None = getattr(find_backend(name), "missing", lambda: None)()
    except InputError as error:
        return str(error)
    return hint
