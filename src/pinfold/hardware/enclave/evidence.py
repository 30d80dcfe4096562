"""A platform's word that an enclave with some measurement has said something."""

import msgspec

from pinfold.common.encoding import Bytes32, Bytes64
from pinfold.errors import Refused
from pinfold.hardware import quote

MAX_SIZE = 2**14


class Evidence(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    measurement: Bytes32
    data: bytes  # what the enclave said
    platform: bytes  # the anchor's attestation key, uncompressed
    statement: bytes
    signature: Bytes64


def nonce(measurement: bytes, data: bytes) -> bytes:
    return b"pinfold/enclave\0" + measurement + data


def verify(encoded: bytes) -> Evidence:
    """Raises Refused. The caller must still decide whether to trust the platform and the code."""
    try:
        evidence = msgspec.json.decode(encoded[:MAX_SIZE], type=Evidence)
    except (msgspec.DecodeError, UnicodeError):
        raise Refused("the quote does not parse") from None
    signed = quote.Quote(evidence.statement, evidence.signature)
    quote.verify(evidence.platform, nonce(evidence.measurement, evidence.data), signed)
    return evidence
