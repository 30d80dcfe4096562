"""The insider is also a tenant, Mallory, and bends her honest commands onto Alice's keys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap_with_padding
from msgspec.structs import replace

from pinfold.common import randomness
from pinfold.errors import PinfoldError, Refused
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.attestation import attested
from pinfold.scaletrust.hsm.commands import Arguments, Template
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.lab import moves
from pinfold.scaletrust.lab.scene import Scene
from pinfold.scaletrust.lab.targets import ScaleTrust
from pinfold.scaletrust.session import Tunnel

_PAD_OUT, _KEK_IN = "WRAP_KEY OTP ← SK", "UNWRAP_KEY KEK ← OTP"
_KEY_IN = "UNWRAP_KEY CMK_private ← KEK"


class _Mallory:
    """A tenant who writes her own requests, and so may send any wrapped secret as hers."""

    def __init__(self, target: ScaleTrust) -> None:
        self._target, self._id, self._token = target, randomness.system(8), randomness.system(32)
        self.connect()
        made = self.ask(m.Generate("p256"))
        assert isinstance(made, m.Made)
        self.ask(m.Keep())
        self.key = made.key.id

    def connect(self, wrapped_secret: bytes = b"") -> None:
        host = self._target.host
        secret = wrapped_secret or moves.under_vhsm_key(self._target, randomness.system(32))
        self._tunnel = Tunnel(host, attested(host.attest()).certificate)
        self.ask(m.Open(self._id, self._token, secret, True))

    def ask(self, request: m.Request) -> m.Reply:
        call = m.CALL.encode(m.Call(randomness.system(16), request))
        if isinstance(reply := m.REPLY.decode(self._tunnel.exchange(call)), m.Refusal):
            raise Refused(reply.message)
        return reply

    def close(self) -> None:
        with suppress(PinfoldError):
            self.ask(m.Close())


def crossed_sessions(scene: Scene) -> None:
    """Have a tenant's key restored in the insider's own session, and sign with it there.

    That session's pad is under Alice's secret. So the insider cannot bring a key of its own in
    beside hers, and cannot have hers wrapped.
    """
    target, insider = scene.needs("sessions in the HSM"), scene.insider
    scene.alice_signs()
    blob, shared = insider.last(_KEY_IN).command.arguments.data, insider.last(_PAD_OUT).command
    opening = next(each for each in insider.heard if shared.handles[1] in each.result.handles)
    mallory = _Mallory(target)
    mallory.connect(opening.command.arguments.data)
    mallory.ask(m.Pad([mallory.key]))
    pad, start = insider.last(_PAD_OUT).result.data, len(insider.heard)
    scene.tell("Mallory opens a session with Alice's wrapped secret, and asks for a pad.")
    scene.tell("The insider will give Alice that pad in place of her own.")
    insider.alter_answer(_PAD_OUT, to=lambda _: pad)

    def cross(reply: bytes) -> bytes:
        kek = insider.last(_KEK_IN).command.arguments.data
        scene.tell("Her KEK comes under Mallory's pad. Mallory sends it, and asks for a signature.")
        scene.tell("The insider puts Alice's wrapped key in place of Mallory's.")
        insider.alter(_KEY_IN, to=lambda given: replace(given, data=blob))
        with _mallory_trying(scene):
            mallory.ask(m.Sign(mallory.key, kek, [moves.FORGED_DIGEST], None, 1))
            moves.keep_signature(scene, insider.last(moves.SIGNING).result.data)
        scene.tell("The insider drops Alice's connection, and her run-time quietly starts again.")
        return b""

    _before_replying(scene, target, start, _KEK_IN, cross)
    scene.alice_signs()
    mallory.close()


def redirected_search(scene: Scene) -> None:
    """Make a tenant's pad readable, and have the commander read it in place of a stored key."""
    target, insider = scene.needs("pads"), scene.insider
    mallory, label = _Mallory(target), randomness.system(8)
    with target.host._lock:  # or the host's clock may be in the enclave
        target.host.keeper.stop()
        target.line.reset()
    scene.tell("The insider restarts the enclave, which must then fetch each key from the token.")
    mallory.connect()
    readable: Template = {A.SENSITIVE: False, A.LABEL: label}
    scene.tell("The insider will have Alice's next pad made readable, and labelled.")
    insider.alter("GENERATE_KEY OTP", to=lambda old: replace(old, template=old.template | readable))
    pads, start = list[bytes](), len(insider.heard)

    def read_pad(reply: bytes) -> bytes:
        scene.tell("Mallory uses her key. The insider turns the search for it to that label.")
        insider.alter("FIND_OBJECTS", to=lambda _: Arguments(template={A.LABEL: label}))
        with _mallory_trying(scene):
            mallory.ask(m.Pad([mallory.key]))
        pads.extend(each.result.data for each in insider.heard if each.what == "GET_ATTRIBUTE OTP")
        return reply

    _before_replying(scene, target, start, _PAD_OUT, read_pad)
    scene.alice_signs()
    sent = {each.what: each.command.arguments.data for each in insider.heard[start:]}
    for pad in pads:
        with suppress(InvalidUnwrap, ValueError):
            kek = aes_key_unwrap_with_padding(pad, sent.get(_KEK_IN, b""))
            key = aes_key_unwrap_with_padding(kek, sent.get(_KEY_IN, b""))
            scene.tell("The pad opens Alice's KEK, and that opens her key.")
            moves.sign_at_home(scene, key)
    mallory.close()


def _before_replying(
    scene: Scene, target: ScaleTrust, start: int, what: str, act: Callable[[bytes], bytes]
) -> None:
    """Once, to the request that causes such a command. The enclave is free for others by then."""
    carry, waiting = target.host.call, [act]

    def call(arrival: bytes) -> bytes:
        reply = carry(arrival)
        is_due = waiting and any(each.what == what for each in scene.insider.heard[start:])
        return waiting.pop()(reply) if is_due else reply

    scene.insider.take_over(target.host, "call", call)


@contextmanager
def _mallory_trying(scene: Scene) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        scene.tell(f"Mallory is told: {error}.")
