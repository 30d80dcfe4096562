"""Paying at a server's start for what its first logins would otherwise wait for."""

from functools import cache

from pinfold.engines.fast import FastEngine
from pinfold.larch.testbed import Testbed

_ORIGIN, _BYTES = "https://localhost", "AAAA"


@cache
def warm_up() -> None:
    """One login of each kind, in memory, builds the circuits and compiles or loads the kernels."""
    FastEngine.prefer_kernels()
    device, user = Testbed(presignatures=2).device, {"id": _BYTES, "name": ""}
    device.add_fido2({"rp": {}, "user": user, "challenge": _BYTES, "pubKeyCredParams": []}, _ORIGIN)
    device.fido2({"challenge": _BYTES}, _ORIGIN)
    device.add_password("site")
    device.password("site")
    device.add_totp("site", "A" * 32)
    device.totp("site")
