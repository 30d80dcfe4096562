"""The enclave's process, and all that its program can reach."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, Protocol

from pinfold.errors import Refused
from pinfold.hardware.enclave.pipe import Pipe


class Platform(Protocol):
    """Trusted, as the processor is."""

    def sealing_key(self) -> bytes:
        """The same for one measurement on one anchor, and for nothing else."""

    def counter(self) -> int: ...

    def increment(self) -> int: ...

    def clock(self) -> tuple[int, int]:
        """How often it has restarted, and its milliseconds."""

    def quote(self, data: bytes) -> bytes:
        """Evidence, encoded."""


class Program(Protocol):
    """It is made from a platform, a host that it does not trust, and a source of randomness."""

    ECALLS: ClassVar[tuple[str, ...]]  # the methods that the host may call


class Stages:
    """After any failure a program's memory may be ahead of the counter, so it answers no more."""

    def __init__(self) -> None:
        self._stage = "new"

    @contextmanager
    def step(self, stage: str, then: str = "ready") -> Iterator[None]:
        if self._stage != stage:
            raise Refused(f"the enclave is {self._stage}, and this call needs it {stage}")
        self._stage = "stopped"
        yield
        self._stage = then


_YOUNG_OBJECTS = 20_000  # more than a batch makes, so that few are ever traced
PLATFORM_CALLS = "sealing_key", "counter", "increment", "clock", "quote"


class _Outside:
    def __init__(self, pipe: Pipe, party: str) -> None:
        self._pipe, self._party = pipe, party

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return lambda *arguments: self._pipe.call(f"{self._party}.{name}", arguments, {})


def run(make: Callable[..., Program]) -> None:
    """Until the host closes standard input."""
    pipe = Pipe(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # so that nothing printed is taken for a frame
    program = make(_Outside(pipe, "platform"), _Outside(pipe, "host"), os.urandom)
    calls = {name: getattr(program, name) for name in program.ECALLS}
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    with suppress(EOFError):
        while True:
            pipe.answer(calls)
    os._exit(0)  # all is committed, and freeing a large database takes time
