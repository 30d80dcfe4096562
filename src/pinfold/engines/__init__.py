"""The arithmetic under every protocol, twice, and the meter that counts it.

`reference` is plain Python and py_ecc. `fast` is OpenSSL, blst and numba. From the same inputs
they give the same bytes and the same counts.
"""

from pinfold.engines.engine import Engine
from pinfold.errors import InputError

__all__ = ["new_engine"]


def new_engine(name: str = "fast") -> Engine:
    """An engine with a meter of its own. Each party gets one."""
    if name == "fast":
        from pinfold.engines.fast import FastEngine

        return FastEngine()
    if name == "reference":
        from pinfold.engines.reference import ReferenceEngine

        return ReferenceEngine()
    raise InputError(f"unknown engine {name!r}; the engines are fast and reference")
