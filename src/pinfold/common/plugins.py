"""What installed packages offer, through their entry points."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from pinfold.errors import InputError


def plugin_names(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


@cache
def load_plugin(group: str, name: str, what: str) -> Any:
    """Remembered once it has loaded, since each search reads every installed package."""
    found = entry_points(group=group)
    if name not in found.names:
        installed = ", ".join(sorted(found.names))
        raise InputError(f"unknown {what} {name!r:.40}; installed: {installed}")
    try:
        return found[name].load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the {what} {name} does not load: {error}") from None
