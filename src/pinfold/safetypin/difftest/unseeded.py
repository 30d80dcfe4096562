"""A device that draws its own keys.

The reference runs beside it with other keys. What does not depend on keys must be equal. What does
must pair off: a value that the reference repeats, the device repeats, and a fresh value is fresh in
both. Requests reach the reference with the device's values swapped for their partners.
"""

from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from pinfold.common.encoding import Malformed, Record
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.frames import Status
from pinfold.hardware.targets import Target
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest.difference import Diverges, compare, name_of
from pinfold.safetypin.difftest.reference import parse
from pinfold.safetypin.difftest.transcript import Step
from pinfold.safetypin.difftest.trial import Trial
from pinfold.safetypin.difftest.witness import Witness

_KEYED = frozenset({"member", "signing_key", "public_keys", "root", "blocks", "ticket", "sealed"})
_NONCE_SIZE = 12


class UnseededTrial(Trial):
    """The device must be blank. `earlier_keys` are those that it drew in other lives."""

    def __init__(self, target: Target, earlier_keys: set[bytes]) -> None:
        super().__init__()
        self._target, self._witness = target, Witness(self.secrets, earlier_keys)
        self._ours: dict[bytes, bytes] = {}  # the reference's value for each of the device's
        self._theirs: dict[bytes, bytes] = {}

    def ask(self, request: bytes, seed: bytes, play: str, cut: int = 0) -> bytes:
        asked = parse(request)
        # A move may come twice with the same dice, and the reference must still draw afresh.
        seed = sha256(seed + len(self.steps).to_bytes(8)).digest()
        try:
            data = self._target.exchange(Status.REQUEST, request)
        except DeviceUnavailable:
            self._note(request, self.reference.answer(request, seed, play), b"")
            raise
        try:
            reply: m.Reply | None = m.REPLY.decode(data)
        except Malformed:
            reply = None
        self.reference.audit_next(reply.chunks if isinstance(reply, m.Challenge) else None)
        step = self.reference.answer(self._for_reference(asked) or request, seed, play)
        self._note(request, step, data)

        expected = m.REPLY.decode(step.reply)
        if type(reply) is type(expected):
            expected = self._paired(f"reply.{name_of(reply)}", expected, reply, keyed=False)
        compare("reply", m.REPLY, m.REPLY.encode(expected), data)
        if asked is not None and reply is not None:
            self._witness.check(asked, reply, self.reference.state)
        return data

    def reboot(self) -> None:
        if not self._target.port:
            self._target.restart(wipe=False)
            super().reboot()

    def _note(self, request: bytes, step: Step, reply: bytes) -> None:
        """The transcript holds what the device saw and said, and the reference's verdict."""
        self.take(replace(step, seed=None, request=request, reply=reply, state=None))

    def _paired(self, path: str, ours: Any, theirs: Any, *, keyed: bool) -> Any:
        """`ours`, with the device's value wherever that is a fair partner for the reference's."""
        if isinstance(ours, Record) and type(ours) is type(theirs):
            fields = {
                name: getattr(theirs, name)  # it may be randomised, so it is only verified
                if name == "signature"
                else self._paired(
                    f"{path}.{name}",
                    getattr(ours, name),
                    getattr(theirs, name),
                    keyed=keyed or name in _KEYED,
                )
                for name in ours.__struct_fields__
            }
            return replace(ours, **fields)
        if isinstance(ours, tuple) and len(ours) == len(theirs):
            pairs = enumerate(zip(ours, theirs, strict=True))
            return tuple(self._paired(f"{path}[{at}]", *pair, keyed=keyed) for at, pair in pairs)
        if keyed and isinstance(ours, bytes) and len(ours) == len(theirs) and any(ours):
            self._pair(path, ours, theirs)
            if path.endswith("sealed"):
                self._pair(f"{path}, its nonce", ours[:_NONCE_SIZE], theirs[:_NONCE_SIZE])
            return theirs
        return ours

    def _pair(self, path: str, ours: bytes, theirs: bytes) -> None:
        if (earlier := self._theirs.setdefault(ours, theirs)) != theirs:
            raise Diverges(path, f"{earlier.hex()}, as it gave before", theirs.hex())
        if self._ours.setdefault(theirs, ours) != ours:
            raise Diverges(path, "a fresh value", f"{theirs.hex()}, which it has used before")

    def _for_reference(self, request: m.Request | None) -> bytes | None:
        match request:
            case m.Commit(ticket):
                request = m.Commit(self._swapped(ticket))
            case m.DeriveKeys() | m.DeriveBlocks():
                request = replace(request, blocks=self._swapped(request.blocks))
            case m.Prepare(order=order) | m.Read(order=order):
                if order.ciphertext and (sealing := self.secrets.sealings.get(order.ciphertext)):
                    ciphertext = sealing.under(self._swapped(sealing.slot_keys))
                    order = replace(order, ciphertext=ciphertext)
                request = replace(request, order=order, blocks=self._swapped(request.blocks))
            case _:
                return None
        return m.REQUEST.encode(request)

    def _swapped(self, value: Any) -> Any:
        """A value that the device never gave stays, and is as wrong for the reference."""
        if isinstance(value, tuple):
            return tuple(map(self._swapped, value))
        return self._ours.get(value, value)
