"""The untrusted part of a service. It keeps the enclave running, and carries its messages."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from pinfold.common.encoding import pack
from pinfold.errors import PinfoldError
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.enclave.keeper import Blocks, Keeper
from pinfold.hardware.enclave.process import Enclave
from pinfold.scaletrust.line import Line
from pinfold.scaletrust.steps import Step

_SCRIPTS = msgspec.msgpack.Decoder(list[tuple[bytes, list[Step]]])


class Services(Blocks):
    def __init__(self, disk: BlockStore, line: Line) -> None:
        super().__init__(disk)
        self._line = line

    def run(self, scripts: bytes, closing: bytes) -> bytes:
        results = self._line.run_all(_SCRIPTS.decode(scripts))
        if closing:
            self._line.run_all([(closing, [])])
        return pack(results)

    def read_log(self, offset: int) -> bytes:
        return self._line.read_log(offset)

    def verify(self, log_key: bytes, mac: bytes, page: bytes) -> bytes:
        return self._line.verify(log_key, mac, page)


class Host:
    """A link for any number of threads. If it is `closed`, the service takes no new tenants."""

    def __init__(self, launch: Callable[[], Enclave], line: Line) -> None:
        self.keeper, self.line, self.closed = Keeper(launch), line, False
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._clock = threading.Thread(target=self._tick, name="pinfold-clock", daemon=True)
        self._clock.start()

    def attest(self) -> bytes:
        with self._lock:
            self.keeper.start()
            return bytes(self.keeper.greeting)

    def call(self, arrival: bytes) -> bytes:
        return self.process([arrival])[0]

    def process(self, arrivals: Sequence[bytes]) -> list[bytes]:
        """Their commands run side by side, and share an audit."""
        with self._lock:
            return list(self._enter("process", arrivals, self.closed))

    def close(self) -> None:
        self._stopping.set()
        self._clock.join()
        with self._lock:
            self.keeper.stop()

    def _enter(self, name: str, *arguments: object) -> Any:
        try:
            return self.keeper.call(name, *arguments)
        except BaseException:
            self.line.reset()
            raise

    def _tick(self) -> None:
        while not self._stopping.wait(1):
            with self._lock:
                try:
                    if self.keeper.enclave:
                        self._enter("tick")
                except (PinfoldError, OSError) as error:
                    logging.getLogger("pinfold").warning("warning: %s", error)
