"""Packages that come with one of Pinfold's extras."""

from importlib.util import find_spec

from pinfold.errors import InputError


def lacking(extra: str, *modules: str) -> str | None:
    """What to install, if any of these modules is absent."""
    for module in modules:
        if find_spec(module) is None:
            return f"this needs {module}; install it with: pip install 'pinfold[{extra}]'"
    return None


def require(extra: str, *modules: str) -> None:
    if hint := lacking(extra, *modules):
        raise InputError(hint)
