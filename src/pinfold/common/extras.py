"""Packages that come with one of Pinfold's extras."""

from importlib.util import find_spec

from pinfold.errors import InputError

_SWEEP = ("dask", "distributed")
EXTRAS = {
    "service": ("anyio", "httpx", "limits", "platformdirs", "starlette", "uvicorn"),
    "pkcs11": ("pkcs11",),
    "apps": ("jwt", "tlslite"),
    "sweep": _SWEEP,
    "notebooks": ("jupyterlab", "ipywidgets", "pandas", *_SWEEP),
}


def lacking(extra: str, *modules: str) -> str | None:
    """What to install, if any of these modules is absent. By default they are all the extra's."""
    for module in modules or EXTRAS[extra]:
        if find_spec(module) is None:
            return f"this needs {module}; install it with: pip install 'pinfold[{extra}]'"
    return None


def require(extra: str, *modules: str) -> None:
    if hint := lacking(extra, *modules):
        raise InputError(hint)
