"""A quote: an anchor's signed word on what its machine has booted.

The statement is a TPMS_ATTEST (TPM 2.0 Library, part 2). Simulated anchors write one too, so that
there is one verifier.
"""

import hashlib
import struct

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from pinfold.common.encoding import Bytes64, Record
from pinfold.errors import Refused
from pinfold.hardware.features import Clock

BOOT_REGISTERS = bytes.fromhex("00000001 000b 03 ff0000")  # PCRs 0 to 7 of the SHA-256 bank
_HEADER = bytes.fromhex("ff544347 8018")  # TPM_GENERATED_VALUE and TPM_ST_ATTEST_QUOTE
_CLOCK_AND_VERSION = struct.Struct(">QII?Q")


class Quote(Record):
    statement: bytes
    signature: Bytes64


def challenge(nonce: bytes) -> bytes:
    """A TPM has room for only a digest of the verifier's nonce."""
    return hashlib.sha256(nonce).digest()


def simulated_statement(nonce: bytes, clock: Clock) -> bytes:
    """As from a nameless TPM that has measured nothing."""
    when = _CLOCK_AND_VERSION.pack(clock.milliseconds, clock.restarts, 0, True, 0)
    registers = BOOT_REGISTERS + b"\0\x20" + hashlib.sha256(bytes(8 * 32)).digest()
    return _HEADER + b"\0\0" + b"\0\x20" + challenge(nonce) + when + registers


def verify(attestation_key: bytes, nonce: bytes, quote: Quote) -> bytes:
    """Returns the digest of the boot registers. The caller must already trust the key."""
    statement, r, s = quote.statement, quote.signature[:32], quote.signature[32:]
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), attestation_key)
        signature = encode_dss_signature(int.from_bytes(r), int.from_bytes(s))
        key.verify(signature, statement, ec.ECDSA(hashes.SHA256()))
    except (InvalidSignature, ValueError):
        raise Refused("the quote is not signed by this attestation key") from None
    after_name = statement[8 + int.from_bytes(statement[6:8]) :]
    extra, registers = after_name[:34], after_name[34 + _CLOCK_AND_VERSION.size :]
    if not statement.startswith(_HEADER) or registers[:-32] != BOOT_REGISTERS + b"\0\x20":
        raise Refused("the signed statement is not a quote of the boot registers")
    if extra != b"\0\x20" + challenge(nonce):
        raise Refused("the quote answers another nonce")
    return registers[-32:]
