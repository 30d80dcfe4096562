"""Steps that several attacks share."""

from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.hashes import SHA1, SHA256
from cryptography.hazmat.primitives.keywrap import aes_key_unwrap_with_padding
from cryptography.hazmat.primitives.serialization import load_der_private_key
from msgspec.structs import replace

from pinfold.common import randomness
from pinfold.scaletrust import signing, templates
from pinfold.scaletrust.attestation import attested
from pinfold.scaletrust.hsm.commands import Arguments, F, Result
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.hsm.cryptoki import Mechanism, code_name
from pinfold.scaletrust.lab.notation import VHSM_KEY
from pinfold.scaletrust.lab.scene import FORGED, Scene
from pinfold.scaletrust.lab.targets import ScaleTrust

KWP, OAEP = Mechanism.AES_KEY_WRAP_PAD, Mechanism.RSA_PKCS_OAEP
FORGED_DIGEST = signing.Scheme().digest(FORGED)
SIGNING = "SIGN CMK_private"


def attempt(scene: Scene, to: str, function: F, *handles: int, given: Arguments) -> Result:
    """A command of the insider's, told with the token's answer."""
    result = scene.insider.run(function, *handles, given=given)
    scene.tell(f"The insider tries to {to}. The token answers {code_name(result.code)}.")
    return result


def forge(scene: Scene, handle: int) -> None:
    given = Arguments(FORGED_DIGEST, Mechanism.ECDSA)
    result = attempt(scene, "sign its own message with her key", F.SIGN, handle, given=given)
    keep_signature(scene, result.data)


def forge_while_alice_signs(scene: Scene) -> None:
    scene.insider.after(SIGNING, do=lambda command, _: forge(scene, command.handles[0]))
    scene.alice_signs()


def keep_signature(scene: Scene, raw: bytes) -> None:
    if raw:
        scene.signatures.append(signing.encoded("p256", raw))


def sign_at_home(scene: Scene, stolen: bytes) -> None:
    """With a private key as the token exports it: PKCS#8, perhaps padded with zeros."""
    size = 2 + stolen[1] if stolen[1] < 0x80 else 3 + stolen[2]
    key = load_der_private_key(stolen[:size], None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    scene.signatures.append(key.sign(FORGED, ec.ECDSA(SHA256())))
    scene.tell("The insider signs its own message with the key, away from the HSM.")


def under_vhsm_key(target: ScaleTrust, secret: bytes) -> bytes:
    key = attested(target.host.attest()).vhsm_key
    return key.encrypt(secret, padding.OAEP(padding.MGF1(SHA1()), SHA1(), None))


def extractable(given: Arguments) -> Arguments:
    return replace(given, template=given.template | {A.EXTRACTABLE: True})


class Exporter:
    """Entries 6 and 7 of Table IV. Make it beforehand: the host is busy during a request."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._key, target = scene, randomness.system(32), scene.target
        self._wrapped = under_vhsm_key(target, self._key) if isinstance(target, ScaleTrust) else b""

    def export(self, handle: int) -> bytes | None:
        given = Arguments(mechanism=KWP)
        to = "wrap her key under one of its own"
        result = attempt(self._scene, to, F.WRAP_KEY, handle, self._plant(), given=given)
        return None if result.code else aes_key_unwrap_with_padding(self._key, result.data)

    def _plant(self) -> int:
        insider, template = self._scene.insider, templates.SHARED_SECRET
        if self._wrapped:
            given = Arguments(self._wrapped, OAEP, template)
            made = insider.run(F.UNWRAP_KEY, insider.notation.latest(VHSM_KEY), given=given)
        else:
            given = Arguments(template=template | {A.VALUE: self._key})
            made = insider.run(F.CREATE_OBJECT, given=given)
        insider.notation.names[made.handles[0]] = "SK2"
        return made.handles[0]
