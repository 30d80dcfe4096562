"""The paper's names for the objects in the HSM, as anyone on the line can work them out."""

from collections.abc import Sequence

from pinfold.scaletrust import templates
from pinfold.scaletrust.hsm.commands import Command, F
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.hsm.cryptoki import Class, KeyType, Mechanism

VHSM_KEY = "vHSM_private"


class Notation:
    def __init__(self) -> None:
        self.names: dict[int, str] = {}  # by handle

    def latest(self, name: str) -> int:
        return max(handle for handle, each in self.names.items() if each == name)

    def learn(self, command: Command, made: Sequence[int]) -> None:
        if command.arguments.mechanism == Mechanism.RSA_PKCS_OAEP:
            self.names[command.handles[0]] = VHSM_KEY
        self.names |= zip(made, self._makes(command), strict=False)

    def of_command(self, command: Command) -> str:
        """Such as `WRAP_KEY KEK ← SK`."""
        used = self._named(command.handles)
        return f"{command.function} {_joined(command.function, self._makes(command), used)}".strip()

    def of_handles(self, function: F, made: Sequence[int], used: Sequence[int]) -> str:
        return _joined(function, self._named(made), self._named(used))

    def _named(self, handles: Sequence[int]) -> list[str]:
        return [self.names.get(each, f"#{each}") for each in handles]

    def _makes(self, command: Command) -> list[str]:
        template = command.arguments.template
        if command.function == F.GENERATE_KEY_PAIR:
            return ["CMK_private", "CMK_public"]
        if command.function not in (F.GENERATE_KEY, F.UNWRAP_KEY, F.CREATE_OBJECT):
            return []
        if command.arguments.mechanism == Mechanism.RSA_PKCS_OAEP:
            return ["SK"]
        if template.get(A.KEY_TYPE) == KeyType.GENERIC_SECRET:
            return ["data"]
        if template[A.CLASS] != Class.SECRET_KEY:
            return ["C_CMK" if template[A.CLASS] == Class.DATA else "CMK_private"]
        if template.items() >= templates.NEW_KEK.items() or self._named(command.handles) == ["OTP"]:
            return ["KEK"]
        return ["OTP" if template[A.UNWRAP] and template[A.EXTRACTABLE] else "CMK"]


def _joined(function: F, made: list[str], used: list[str]) -> str:
    return (" ← " if function in (F.WRAP_KEY, F.UNWRAP_KEY) else ", ").join(made + used)
