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
_PACKAGES = {"jwt": "PyJWT", "pkcs11": "python-pkcs11", "tlslite": "tlslite-ng"}  # by their modules


def lacking(extra: str, *modules: str) -> str | None:
    """What to install, if any of these modules is absent. By default they are all the extra's.

    It names the extra's own packages, since no index has Pinfold.
    """
    for module in modules or EXTRAS[extra]:
        if find_spec(module) is None:
            command = " ".join(["pip install", *(_PACKAGES.get(m, m) for m in EXTRAS[extra])])
            return f"this needs {module}, of the extra pinfold[{extra}]; add it with: {command}"
    return None


def require(extra: str, *modules: str) -> None:
    if hint := lacking(extra, *modules):
        raise InputError(hint)
