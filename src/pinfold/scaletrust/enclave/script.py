"""The commands for one request, as the commander writes them, and then their results."""

from collections.abc import Generator
from typing import TypeVar

from pinfold.errors import PinfoldError, Refused
from pinfold.scaletrust.enclave.marks import Holding, Planned
from pinfold.scaletrust.errors import TokenFull
from pinfold.scaletrust.hsm.commands import Arguments, F, Result, Template, digest
from pinfold.scaletrust.hsm.cryptoki import Attribute, Code, KeyType, Mechanism, code_name
from pinfold.scaletrust.steps import Step, reference

_KWP = Mechanism.AES_KEY_WRAP_PAD


class Script:
    """Each method adds a step, and returns a reference to what it makes."""

    def __init__(self, tenant: bytes = b"", nonce: bytes = b"") -> None:
        self.tenant, self.nonce = tenant, nonce
        self.on_trust: tuple[bytes, ...] = ()  # keys, if their results go out before an audit
        self.steps, self.plan = list[Step](), list[Planned]()
        self.results: list[Result | None] = []
        self.may_fail: set[int] = set()
        self.causes: dict[int, str] = {}  # of a step's failure

    def add(self, function: F, uses: tuple[int, ...], given: Arguments, *holds: Holding) -> int:
        self.steps.append(Step(function, uses, given))
        self.plan.append(Planned(function, uses, digest(given), holds))
        return reference(len(self.steps) - 1)

    def generate(self, template: Template, holds: Holding, size: int = 32) -> int:
        is_aes = template[Attribute.KEY_TYPE] == KeyType.AES
        mechanism = Mechanism.AES_KEY_GEN if is_aes else Mechanism.GENERIC_SECRET_KEY_GEN
        given = Arguments(b"", mechanism, template | {Attribute.VALUE_LEN: size})
        return self.add(F.GENERATE_KEY, (), given, holds)

    def generate_pair(
        self, private: Template, public: Template, *holds: Holding
    ) -> tuple[int, int]:
        is_rsa = private[Attribute.KEY_TYPE] == KeyType.RSA
        mechanism = Mechanism.RSA_PKCS_KEY_PAIR_GEN if is_rsa else Mechanism.EC_KEY_PAIR_GEN
        first = self.add(
            F.GENERATE_KEY_PAIR, (), Arguments(b"", mechanism, private, public), *holds
        )
        return first, reference(len(self.steps) - 1, 1)

    def wrap(self, key: int, *, under: int) -> int:
        return self.add(F.WRAP_KEY, (key, under), Arguments(mechanism=_KWP))

    def unwrap(
        self, blob: bytes, template: Template, holds: Holding, *, under: int, mechanism: int = _KWP
    ) -> int:
        return self.add(F.UNWRAP_KEY, (under,), Arguments(blob, mechanism, template), holds)

    def get(self, handle: int, attribute: Attribute) -> int:
        return self.add(F.GET_ATTRIBUTE, (handle,), Arguments(attribute=attribute))

    def find(self, template: Template) -> int:
        return self.add(F.FIND_OBJECTS, (), Arguments(template=template))

    def destroy(self, *handles: int) -> None:
        for handle in handles:
            self.may_fail.add(self.add(F.DESTROY_OBJECT, (handle,), Arguments()))

    def __getitem__(self, step: int) -> Result:
        """Of a step that was left out, an error."""
        return self.results[~step // 2] or Result(Code.OBJECT_HANDLE_INVALID)

    def failure(self) -> PinfoldError | None:
        for place, (step, result) in enumerate(zip(self.steps, self.results, strict=True)):
            if result and result.code and reference(place) not in self.may_fail:
                if result.code == Code.DEVICE_MEMORY:
                    return TokenFull(
                        "the token is full; its keys still work, and one may be deleted"
                    )
                said = f"the HSM answers {step.function} with {code_name(result.code)}"
                return Refused(self.causes.get(reference(place), said))
        return None


T = TypeVar("T")
Job = Generator[Script, None, T]
"""It goes on once its script has run and passed the audit, and otherwise gets an error."""
