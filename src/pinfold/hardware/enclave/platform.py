"""What SGX's processor does for an enclave, done by a trust anchor."""

import hmac

import msgspec

from pinfold.common.randomness import Random
from pinfold.engines.p256 import Point
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.enclave.evidence import Evidence, nonce
from pinfold.hardware.features import Key, Unsupported

_ROOT = "sealing"


def provision(anchor: FullAnchor, rng: Random) -> None:
    if lacking := sorted(feature.value for feature in anchor.lacks):
        raise Unsupported(f"this anchor cannot run an enclave: it has no {', '.join(lacking)}")
    anchor.write(_ROOT, rng(32))


def is_provisioned(anchor: FullAnchor) -> bool:
    return anchor.read(_ROOT) is not None


class AnchorPlatform:
    """For one enclave at a time. Two that ran at once could each seal the counter's next value."""

    def __init__(self, anchor: FullAnchor, measurement: bytes) -> None:
        self._anchor, self._measurement = anchor, measurement

    def sealing_key(self) -> bytes:
        return hmac.digest(self._anchor.read(_ROOT) or b"", self._measurement, "sha256")

    def counter(self) -> int:
        return self._anchor.counter()

    def increment(self) -> int:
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
