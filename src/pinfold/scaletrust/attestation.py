"""What the enclave says in its quote, and the chain from there to the vHSM key (section VI-B)."""

import hashlib
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric import rsa

from pinfold.common.encoding import Format, Malformed, Record, pack
from pinfold.errors import Refused
from pinfold.hardware.enclave import evidence
from pinfold.scaletrust.errors import BadQuote
from pinfold.scaletrust.hsm.certificates import Certified, Identity, KeyFacts, read
from pinfold.scaletrust.templates import VHSM_FLAGS


class Charter(Record):
    """It is fixed before there is a tenant."""

    id: bytes
    vendor: bytes  # its root key
    vhsm_key: Certified


class Report(Record):
    charter: Charter
    certificate: bytes  # for TLS


REPORT = Format[Report]("report of a commander", Report)


class Attested(NamedTuple):
    measurement: bytes
    fingerprint: str
    certificate: bytes
    vhsm_key: rsa.RSAPublicKey
    log_format: str


def certified(vendor: bytes, chain: Certified) -> tuple[Identity, rsa.RSAPublicKey]:
    identity = read(vendor, chain.identity, Identity)
    facts = read(identity.key, chain.said, KeyFacts)
    if facts.flags != VHSM_FLAGS:
        raise Refused("the vHSM key can do more than unwrap, or was not made in the HSM")
    numbers = rsa.RSAPublicNumbers(int.from_bytes(facts.exponent), int.from_bytes(facts.modulus))
    return identity, numbers.public_key()


def attested(encoded: bytes) -> Attested:
    """Raises BadQuote. The caller must still check the measurement and the fingerprint."""
    try:
        found = evidence.verify(encoded)
        report = REPORT.decode(found.data)
        identity, key = certified(report.charter.vendor, report.charter.vhsm_key)
    except (Refused, Malformed, ValueError) as error:
        raise BadQuote(str(error)) from None
    fingerprint = hashlib.sha256(pack(("pinfold/scaletrust", found.platform, report.charter)))
    return Attested(
        found.measurement, fingerprint.hexdigest(), report.certificate, key, identity.log_format
    )
