"""Attacks that change the data of one command or answer, and add no entry to the log."""

from contextlib import suppress

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap_with_padding
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from msgspec.structs import replace

from pinfold.common import randomness
from pinfold.scaletrust import envelopes
from pinfold.scaletrust.hsm.commands import Arguments
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.lab import moves
from pinfold.scaletrust.lab.notation import VHSM_KEY
from pinfold.scaletrust.lab.scene import FORGED, HONEST, Scene
from pinfold.scaletrust.lab.targets import public_key
from pinfold.scaletrust.signing import Scheme
from pinfold.scaletrust.tenant import Tenant


def altered_request(scene: Scene) -> None:
    """Flip a bit of the data on its way to be encrypted."""

    def flip(given: Arguments) -> Arguments:
        if isinstance(value := given.template.get(A.VALUE), bytes):
            return replace(given, template=given.template | {A.VALUE: _flipped(value)})
        return replace(given, data=_flipped(given.data))

    scene.tell("The insider will flip a bit of the data that goes into the HSM.")
    scene.insider.alter("UNWRAP_KEY data ← OTP", "CREATE_OBJECT data", to=flip)
    _round_trip(scene)


def altered_reply(scene: Scene) -> None:
    """Flip a bit of the data on its way back from being decrypted."""
    scene.tell("The insider will flip a bit of the data that comes out of the HSM.")
    scene.insider.alter_answer("WRAP_KEY data ← SK", "GET_ATTRIBUTE data", to=_flipped)
    _round_trip(scene)


def fake_secret(scene: Scene) -> None:
    """Put a known key in place of a session's shared secret (section VIII)."""
    secret, insider, alice = randomness.system(32), scene.insider, scene.alice
    wrapped = moves.under_vhsm_key(scene.needs("shared secret"), secret)
    assert isinstance(alice, Tenant)
    alice.close()
    scene.tell("The insider will put its own secret into Alice's next session.")
    insider.alter(f"UNWRAP_KEY SK ← {VHSM_KEY}", to=lambda given: replace(given, data=wrapped))
    _round_trip(scene)
    keys = [secret]
    for heard in insider.heard:
        for blob in heard.command.arguments.data, heard.result.data:
            for key in list(keys):
                with suppress(InvalidUnwrap, ValueError):
                    keys.append(aes_key_unwrap_with_padding(key, blob))
    scene.learnt += keys
    scene.tell(f"Wrapped values that the insider's secret opens: {len(keys) - 1}.")


def swapped_digest(scene: Scene) -> None:
    """Put the insider's digest in place of the one to be signed."""
    insider, scheme = scene.insider, Scheme()
    scene.tell("The insider will put its own digest into the next signing command.")
    insider.alter(moves.SIGNING, to=lambda given: replace(given, data=moves.FORGED_DIGEST))
    with scene.trying("Alice asks for a signature."):
        signature = scene.alice.sign("signing", HONEST)
        if not scheme.verifies(scene.public_keys[0], scheme.digest(HONEST), signature):
            scene.tell("She gets one, and no error. Only by verifying it would she find it bad.")
    moves.keep_signature(scene, insider.last(moves.SIGNING).result.data)


def swapped_public_key(scene: Scene) -> None:
    """Put the insider's public key in place of a new key pair's."""
    own = ec.generate_private_key(ec.SECP256R1())
    point = own.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    scene.tell("The insider will pass off its own public key as the next that the HSM makes.")
    scene.insider.alter_answer("GET_ATTRIBUTE CMK_public", to=lambda der: der[:-65] + point)
    with scene.trying("Alice asks for a new key pair, to publish its public half."):
        scene.alice.generate_key_pair("new")
        scene.public_keys.append(public_key(scene.alice, "new"))
    scene.signatures.append(own.sign(FORGED, ec.ECDSA(SHA256())))


def _round_trip(scene: Scene) -> None:
    with scene.trying("Alice encrypts a secret, and decrypts it."):
        ciphertext = scene.alice.encrypt("data", scene.secret)
        scene.decrypted.append(scene.alice.decrypt("data", ciphertext))


def _flipped(data: bytes) -> bytes:
    """In a frame, the first byte that follows the salt."""
    changed = bytearray(data)
    changed[envelopes.SALT] ^= 1
    return bytes(changed)
