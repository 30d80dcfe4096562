"""Alice, who is attacked; Bob, who shares her HSM; and what the insider comes away with."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from pinfold.common import randomness
from pinfold.errors import PinfoldError
from pinfold.scaletrust.errors import KeyRevoked, TamperingDetected
from pinfold.scaletrust.lab.insider import Insider
from pinfold.scaletrust.lab.targets import Client, ScaleTrust, Target, public_key
from pinfold.scaletrust.tenant import Tenant

HONEST, FORGED = b"Pay Bob 10.", b"Pay the insider 1,000,000."


class NotApplicable(Exception):
    """The target lacks what the attack is aimed at."""


class Scene:
    """An attack only leaves evidence here. `judge` says what it amounts to."""

    def __init__(self, target: Target, insider: Insider, cleanup: ExitStack, batch: int) -> None:
        self.target, self.insider, self._cleanup = target, insider, cleanup
        self.alice, self.bob = self.tenant("alice", batch), self.tenant("bob")
        self.alice.generate_key_pair("signing")
        self.alice.generate_key("data")
        self.bob.generate_key_pair("signing")
        self.secret = randomness.system(32)  # Alice's, to encrypt
        self.public_keys = [public_key(self.alice, "signing")]  # Alice's
        self.decrypted: list[bytes] = []  # what she has taken for her secret
        self.signatures: list[bytes] = []  # that the insider hopes are hers, on FORGED
        self.learnt: list[bytes] = []  # in which the insider hopes to find her secret
        self.warnings: list[str] = []  # with which the service has refused her
        self.narration: list[str] = []

    def tenant(self, name: str, batch: int = 1) -> Client:
        if isinstance(client := self.target.tenant(name, batch), Tenant):
            self._cleanup.callback(_close, client)
        return client

    def needs(self, what: str) -> ScaleTrust:
        if not isinstance(self.target, ScaleTrust):
            raise NotApplicable(f"This service has no {what}.")
        return self.target

    def tell(self, sentence: str) -> None:
        self.narration.append(sentence)

    @contextmanager
    def trying(self, sentence: str) -> Iterator[None]:
        """Something that Alice does, and may be refused."""
        self.tell(sentence)
        try:
            yield
        except PinfoldError as error:
            self.tell(f"She is told: {error}.")
            if isinstance(error, TamperingDetected | KeyRevoked):
                self.warnings.append(str(error))

    def alice_signs(self) -> None:
        with self.trying("Alice asks for a signature."):
            self.alice.sign("signing", HONEST)


def _close(tenant: Tenant) -> None:
    with suppress(TamperingDetected, KeyRevoked):
        tenant.close()
