"""Attacks that add commands while a key is in the clear. They can only be detected."""

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.keywrap import aes_key_unwrap_with_padding

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.enclave.process import EnclaveProcess
from pinfold.scaletrust.hsm.commands import Command, F, Result
from pinfold.scaletrust.lab import moves
from pinfold.scaletrust.lab.scene import Scene
from pinfold.scaletrust.lab.targets import ScaleTrust
from pinfold.scaletrust.tenant import Tenant


def key_theft(scene: Scene) -> None:
    """Export a key pair while it is being made (Table IV)."""
    insider, exporter = scene.insider, moves.Exporter(scene)

    def steal(*_: object) -> None:
        if stolen := exporter.export(insider.notation.latest("CMK_private")):
            moves.sign_at_home(scene, stolen)

    if isinstance(scene.target, ScaleTrust):
        insider.after("WRAP_KEY CMK_private ← KEK", do=steal)
    else:
        scene.tell("The insider will mark the next key as extractable.")
        insider.alter("GENERATE_KEY_PAIR CMK_private, CMK_public", to=moves.extractable)
        insider.after("GET_ATTRIBUTE CMK_public", do=steal)
    with scene.trying("Alice asks for a new key pair."):
        scene.alice.generate_key_pair("new")
    point = insider.last("GET_ATTRIBUTE CMK_public").result.data[-65:]  # she may never get it
    scene.public_keys.append(ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point))


def key_in_use(scene: Scene) -> None:
    """Sign with another tenant's key while that tenant is using it."""
    moves.forge_while_alice_signs(scene)


def open_batch(scene: Scene) -> None:
    """Sign with a key that stays in the HSM for a batch (section VII)."""
    scene.needs("batches")
    scene.alice_signs()
    moves.forge(scene, scene.insider.notation.latest("CMK_private"))
    scene.alice_signs()
    scene.alice_signs()


def replayed_mark(scene: Scene) -> None:
    """Repeat a mark of the commander's, and the signing that it announces."""
    scene.needs("marks in its log")
    scene.alice_signs()
    scene.alice_signs()
    mark = scene.insider.last("EXTERNAL_LOG").command.arguments
    moves.attempt(scene, "log the commander's last mark again", F.EXTERNAL_LOG, given=mark)
    moves.forge(scene, scene.insider.notation.latest("CMK_private"))
    scene.alice_signs()


def killed_enclave(scene: Scene) -> None:
    """Sign with a key in use, and kill the enclave before its audit."""
    enclave = scene.needs("enclave to restart").host.keeper.enclave
    assert isinstance(enclave, EnclaveProcess)

    def strike(command: Command, _: Result) -> None:
        moves.forge(scene, command.handles[0])
        enclave.process.kill()
        scene.tell("The insider kills the enclave, and the host starts another.")
        raise DeviceUnavailable("the enclave has stopped")

    scene.insider.after(moves.SIGNING, do=strike)
    scene.alice_signs()


def wrapping_key(scene: Scene) -> None:
    """Steal an AES key in use, and open a key that was wrapped under it."""
    scene.needs("wrapped keys")
    alice, insider, exporter = scene.alice, scene.insider, moves.Exporter(scene)
    assert isinstance(alice, Tenant)
    alice.generate_key("spare")
    alice.wrap_key("data", "signing")
    backup = insider.last("WRAP_KEY CMK_private ← CMK").result.data
    scene.tell("Alice wraps her signing key under her data key. The insider keeps a copy.")

    def steal(restoring: Command, _: Result) -> None:
        given, to = moves.extractable(restoring.arguments), "restore an extractable twin of her key"
        twin = moves.attempt(scene, to, F.UNWRAP_KEY, *restoring.handles, given=given)
        if twin.handles and (stolen := exporter.export(twin.handles[0])):
            moves.sign_at_home(scene, aes_key_unwrap_with_padding(stolen, backup))

    insider.after("UNWRAP_KEY CMK ← KEK", do=steal)
    with scene.trying("Alice encrypts with her data key."):
        alice.encrypt("data", scene.secret)
