"""Packages that come with one of Pinfold's extras."""

from importlib.util import find_spec

from pinfold.errors import InputError


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"this needs {module}; install it with: pip install 'pinfold[{extra}]'"
            )
