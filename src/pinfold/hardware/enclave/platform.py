"""What SGX's processor does for an enclave, done by a trust anchor."""

import hmac
from weakref import WeakKeyDictionary

import msgspec

from pinfold.common.randomness import Random
from pinfold.engines.p256 import Point
from pinfold.errors import Refused
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.enclave.evidence import Evidence, nonce
from pinfold.hardware.features import Key, Unsupported

_ROOT = "sealing"
_LATEST = WeakKeyDictionary[FullAnchor, object]()


def provision(anchor: FullAnchor, rng: Random) -> None:
    if lacking := sorted(feature.value for feature in anchor.lacks):
        raise Unsupported(f"this anchor cannot run an enclave: it has no {', '.join(lacking)}")
    anchor.write(_ROOT, rng(32))


def is_provisioned(anchor: FullAnchor) -> bool:
    return anchor.read(_ROOT) is not None


class AnchorPlatform:
    """Only an anchor's latest moves its counter. Other processes are kept out by a lock.

    A second enclave could otherwise seal the counter's next value in the midst of the first's work.
    """

    def __init__(self, anchor: FullAnchor, measurement: bytes) -> None:
        self._anchor, self._measurement = anchor, measurement
        self._turn = _LATEST[anchor] = object()

    def sealing_key(self) -> bytes:
        return hmac.digest(self._anchor.read(_ROOT) or b"", self._measurement, "sha256")

    def counter(self) -> int:
        return self._anchor.counter()

    def increment(self) -> int:
        if _LATEST[self._anchor] is not self._turn:
            raise Refused("another enclave has been started on this anchor")
        return self._anchor.increment()

    def clock(self) -> tuple[int, int]:
        restarts, milliseconds = self._anchor.clock()
        return restarts, milliseconds

    def quote(self, data: bytes) -> bytes:
        point = Point.decode(self._anchor.public_key(Key.ATTESTATION))
        key = b"\4" + point.x.to_bytes(32) + point.y.to_bytes(32)
        quote = self._anchor.quote(nonce(self._measurement, data))
        evidence = Evidence(self._measurement, data, key, quote.statement, quote.signature)
        return msgspec.json.encode(evidence)
