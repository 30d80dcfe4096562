"""Attacks on what outlasts an operation: the traffic, and the keys at rest."""

from contextlib import suppress

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap_with_padding

from pinfold.common.encoding import pack
from pinfold.errors import PinfoldError
from pinfold.scaletrust import messages as m
from pinfold.scaletrust import templates
from pinfold.scaletrust.hsm.commands import Arguments, F, Template
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.hsm.cryptoki import Mechanism
from pinfold.scaletrust.lab import moves
from pinfold.scaletrust.lab.moves import KWP, OAEP, attempt
from pinfold.scaletrust.lab.notation import VHSM_KEY
from pinfold.scaletrust.lab.scene import Scene
from pinfold.scaletrust.tenant import Tenant

_READABLE: Template = {A.SENSITIVE: False, A.EXTRACTABLE: True}
_VALUE = Arguments(attribute=A.VALUE)


def eavesdropping(scene: Scene) -> None:
    """Record every command and answer of an encryption and a decryption."""
    with scene.trying("Alice encrypts a secret, and decrypts it."):
        scene.decrypted.append(
            scene.alice.decrypt("data", scene.alice.encrypt("data", scene.secret))
        )
    heard = scene.insider.heard
    scene.learnt += [pack((each.command, each.result)) for each in heard]
    scene.tell("The insider searches every command and answer that it has heard.")


def key_at_rest(scene: Scene) -> None:
    """Sign with another tenant's key between that tenant's operations."""
    scene.alice_signs()
    moves.forge(scene, scene.insider.last(moves.SIGNING).command.handles[0])
    if isinstance(scene.alice, Tenant):
        id, mallory = bytes.fromhex(scene.alice.key("signing").key_id), scene.tenant("mallory")
        assert isinstance(mallory, Tenant)
        scene.tell("As a tenant, the insider asks the commander for her key by its id.")
        try:
            session = mallory._opened()
            session.pad(id)
            request = m.Sign(id, bytes(40), [moves.FORGED_DIGEST], None, 1)
            moves.keep_signature(scene, session.ask(request, m.Signatures).signatures[0])
        except PinfoldError as error:
            scene.tell(f"It is told: {error}.")


def pad_recovery(scene: Scene) -> None:
    """Bring back a destroyed pad through the shared secret or the vHSM key (section VI-B)."""
    scene.needs("pads")
    insider = scene.insider
    with scene.trying("Alice encrypts a secret. Her pad is then destroyed."):
        scene.alice.encrypt("data", scene.secret)
    wrapping, vhsm_key = insider.last("WRAP_KEY OTP ← SK"), insider.notation.latest(VHSM_KEY)
    pad, shared = wrapping.result.data, wrapping.command.handles[1]
    sent = next(h.command.arguments.data for h in insider.heard if shared in h.result.handles)
    readable, opener = templates.PAD | _READABLE, templates.secret(A.UNWRAP)

    def unwrap_pad(under: int) -> None:
        given = Arguments(pad, KWP, readable)
        for handle in attempt(scene, "unwrap the pad", F.UNWRAP_KEY, under, given=given).handles:
            _read_frame(scene, insider.run(F.GET_ATTRIBUTE, handle, given=_VALUE).data)

    unwrap_pad(shared)
    block = Arguments(pad[:16], Mechanism.AES_ECB)
    attempt(scene, "decrypt with the shared secret", F.DECRYPT, shared, given=block)
    found = [
        attempt(scene, "read the shared secret", F.GET_ATTRIBUTE, shared, given=_VALUE),
        attempt(
            scene, "decrypt with the vHSM key", F.DECRYPT, vhsm_key, given=Arguments(sent, OAEP)
        ),
    ]
    for secret in found:
        with suppress(InvalidUnwrap, ValueError):
            _read_frame(scene, aes_key_unwrap_with_padding(secret.data, pad))
    to, given = "import the shared secret as a key that unwraps", Arguments(sent, OAEP, opener)
    for handle in attempt(scene, to, F.UNWRAP_KEY, vhsm_key, given=given).handles:
        unwrap_pad(handle)


def changed_attributes(scene: Scene) -> None:
    """Make a key in use extractable, and the channel's keys able to decrypt."""
    insider, exporter = scene.insider, moves.Exporter(scene)

    def change(name: str, handle: int, attribute: A) -> None:
        to, given = f"set {attribute.name} on {name}", Arguments(template={attribute: True})
        attempt(scene, to, F.SET_ATTRIBUTE, handle, given=given)

    def strike(*_: object) -> None:
        if isinstance(scene.alice, Tenant):
            change(
                "the shared secret", insider.last("WRAP_KEY OTP ← SK").command.handles[1], A.UNWRAP
            )
            change("the vHSM key", insider.notation.latest(VHSM_KEY), A.DECRYPT)
        change("her key", key := insider.last(moves.SIGNING).command.handles[0], A.EXTRACTABLE)
        if stolen := exporter.export(key):
            moves.sign_at_home(scene, stolen)

    insider.after(moves.SIGNING, do=strike)
    scene.alice_signs()


def _read_frame(scene: Scene, pad: bytes) -> None:
    frame = scene.insider.last("UNWRAP_KEY data ← OTP").command.arguments.data
    with suppress(InvalidUnwrap, ValueError):
        scene.learnt.append(aes_key_unwrap_with_padding(pad, frame))
