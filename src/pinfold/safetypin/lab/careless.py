"""HSMs that leave out one check, to show what that check is for."""

from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.hsm.state import Device


def careless(skipped: Check) -> type[Device]:
    class Careless(Device):
        def require(self, check: Check, holds: bool) -> None:
            super().require(check, holds or check is skipped)

    return Careless
