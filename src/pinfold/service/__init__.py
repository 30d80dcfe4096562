"""The frame that every networked service shares: HTTP, tokens, limits and errors.

All but `tokens` and `replies` need the `service` extra.
"""

from importlib.util import find_spec

from pinfold.errors import InputError


def require_extra() -> None:
    for module in ("httpx", "limits", "platformdirs", "starlette", "uvicorn"):
        if find_spec(module) is None:
            raise InputError(
                f"this needs {module}; install it with: pip install 'pinfold[service]'"
            )
