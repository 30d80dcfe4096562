"""The untrusted half of an instance. It keeps an enclave running, and passes requests to it."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from pinfold import errors
from pinfold.cks.errors import StaleQuote
from pinfold.cks.services import Services
from pinfold.errors import PinfoldError, ServiceUnavailable
from pinfold.hardware.enclave.keeper import Keeper
from pinfold.hardware.enclave.process import Enclave

_PEER_WAIT_SECONDS = 2  # two instances that call each other at once must not both wait for ever
_ERRORS = {name: getattr(errors, name) for name in errors.__all__} | {"StaleQuote": StaleQuote}


class Host:
    """A link for any number of threads. An enclave that fails is started afresh by the next call.

    If it is `closed`, the store takes no new users.
    """

    def __init__(self, launch: Callable[[], Enclave], services: Services, card: bytes) -> None:
        self._keeper, self._services, self._card = Keeper(launch), services, card
        self._lock, self.closed = threading.Lock(), False

    @property
    def enclave(self) -> Enclave | None:
        return self._keeper.enclave

    def start(self) -> None:
        """Unseals the database now, so that a store that is refused is refused at once."""
        with self._lock:
            self._keeper.start()

    def attest(self) -> bytes:
        with self._lock:
            return bytes(self._ready("attest"))

    def call(self, request: bytes) -> bytes:
        (outcome,) = self.process([request])
        if isinstance(outcome, PinfoldError):
            raise outcome
        return outcome

    def process(self, requests: Sequence[bytes]) -> list[bytes | PinfoldError]:
        """They share their commits."""
        with self._lock:
            outcomes = self._ready("process", requests, self.closed)
        return [each if isinstance(each, bytes) else _ERRORS[each[0]](each[1]) for each in outcomes]

    def card(self) -> bytes:
        return self._card

    def peer(self, message: bytes) -> bytes:
        if not self._lock.acquire(timeout=_PEER_WAIT_SECONDS):
            raise ServiceUnavailable("the instance is busy")
        try:
            return self._ready("peer", message) or b""
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._keeper.stop()

    def _ready(self, name: str, *arguments: object) -> Any:
        keeper = self._keeper
        keeper.start()
        if not keeper.greeting:  # which says whether the instances have met
            keeper.call("join", self._services.cards())
            keeper.greeting = True
        return keeper.call(name, *arguments)
