"""The Python HSM as an oracle: it turns each request into a step, and notes what was reached."""

from collections.abc import Callable

from pinfold.common.encoding import Malformed
from pinfold.engines import new_engine
from pinfold.engines.engine import Engine
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.controls import Records, seeded_stream
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest.difference import name_of
from pinfold.safetypin.difftest.transcript import Step
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.checks import Check, Refuse
from pinfold.safetypin.hsm.state import PROGRESS_RECORD, RECORD, Device, State
from pinfold.safetypin.log_update import Update

UNPARSABLE = "unparsable"


class _Watched(Device):
    failed: Check | None = None
    asked_for: tuple[int, ...] | None = None

    def require(self, check: Check, holds: bool) -> None:
        if not holds:
            self.failed = check
        super().require(check, holds)

    def challenge(self, state: State, update: Update) -> tuple[int, ...]:
        own, other = super().challenge(state, update), set(self.asked_for or ())
        as_good = len(other) == len(own) and max(other, default=0) < update.chunks
        return self.asked_for if self.asked_for and as_good else own


class Reference:
    def __init__(self, engine: Engine | None = None) -> None:
        self._anchor, self._engine = MemoryAnchor(), engine or new_engine()
        self._stream: Callable[[int], bytes] = seeded_stream(bytes(32))
        self._has_drawn = False
        self.reboot()

    @property
    def state(self) -> State | None:
        """None unless the HSM is in service."""
        try:
            return self._device.load()
        except Refuse:
            return None

    @property
    def slices_made(self) -> int:
        state = self.state
        return self._device.load_progress(state.keys.next_generation).slices if state else 0

    def reboot(self) -> None:
        self._device = _Watched(self._anchor, self._engine, self._draw)
        self._hsm = Hsm(self._device)

    def audit_next(self, chunks: tuple[int, ...] | None) -> None:
        """Takes another HSM's challenge for its own, if that is one that it could have drawn."""
        self._device.asked_for = chunks

    def answer(self, request: bytes, seed: bytes, play: str = "", cut: int = 0) -> Step:
        """Each step has its own seed, so that a transcript still works with steps left out."""
        self._stream, self._has_drawn, self._device.failed = seeded_stream(seed), False, None
        before = self._records()
        data = self._hsm(request)
        reply, after, failed = m.REPLY.decode(data), self._records(), self._device.failed
        if after == before:
            cut = 0
        elif cut:
            self.reboot()
        asked = parse(request)
        return Step(
            "request",
            name=UNPARSABLE if asked is None else name_of(asked),
            play=play,
            seed=seed if self._has_drawn else None,
            cut=cut,
            request=request,
            reply=data,
            refused=reply.reason.words if isinstance(reply, m.Refusal) else "",
            check=Check(failed).name if failed else "",
            state=None if after == before else after,
        )

    def _draw(self, size: int) -> bytes:
        self._has_drawn = True
        return self._stream(size)

    def _records(self) -> Records:
        return self._anchor.read(RECORD) or b"", self._anchor.read(PROGRESS_RECORD) or b""


def parse(request: bytes) -> m.Request | None:
    try:
        return m.REQUEST.decode(request)
    except Malformed:
        return None
