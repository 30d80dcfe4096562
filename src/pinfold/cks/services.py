"""What a host does for its enclave: it stores blocks, carries messages, and tells the time."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

from pinfold.cks.attestation import Report, attested
from pinfold.cks.links import Peer
from pinfold.errors import PinfoldError, ServiceUnavailable
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.enclave.keeper import Blocks

_SLOW_SECONDS = 3  # a failure that takes this long is not risked again for a while
_REST_SECONDS = 15

T = TypeVar("T")


class Services(Blocks):
    def __init__(
        self,
        disk: BlockStore,
        peers: Sequence[Peer] = (),
        time_server: Callable[[bytes], bytes] | None = None,
        now: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(disk)
        self._peers, self._time_server, self._now = peers, time_server, now
        self._by_key: dict[bytes, Peer] = {}
        self._resting: dict[object, float] = {}
        self._failing: set[object] = set()

    def send(self, instance: bytes, message: bytes) -> bytes | None:
        for peer in self._peers:
            if instance not in self._by_key and peer not in self._by_key.values():
                self._meet(peer)
        if link := self._by_key.get(instance):
            return self._try(link, "a peer", lambda: link.peer(message) or _stranger())
        return (
            self._try(instance, "a peer", _stranger)
            if len(self._by_key) == len(self._peers)
            else None
        )

    def ask_time(self, nonce: bytes) -> bytes | None:
        ask = self._time_server
        return self._try(ask, "the time server", lambda: ask(nonce)) if ask else None

    def wall_clock(self) -> int:
        return int(1000 * self._now())

    def cards(self) -> list[bytes]:
        try:
            return [peer.card() for peer in self._peers]
        except (PinfoldError, OSError) as error:
            raise ServiceUnavailable(f"the store has yet to meet all its peers: {error}") from None

    def _meet(self, peer: Peer) -> None:
        if key := self._try(peer, "a peer", lambda: attested(peer.card(), Report).said.key):
            self._by_key[key] = peer

    def _try(self, party: object, name: str, job: Callable[[], T]) -> T | None:
        if (start := time.monotonic()) < self._resting.get(party, start):
            return None
        try:
            result = job()
        except (PinfoldError, OSError) as error:
            if party not in self._failing:
                logging.getLogger("pinfold").warning("warning: %s has failed: %s", name, error)
            self._failing.add(party)
            if (end := time.monotonic()) - start > _SLOW_SECONDS:
                self._resting[party] = end + _REST_SECONDS
            return None
        self._failing.discard(party)
        return result


def _stranger() -> NoReturn:
    raise ServiceUnavailable(
        "one of the two has been made afresh, and so is no longer of the store"
    )
