"""Keyless SSL's key server. It signs handshakes, and its key stays in the HSM."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, padding
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed

from pinfold.errors import InputError
from pinfold.scaletrust.apps.calls import Keys
from pinfold.scaletrust.private_keys import EcKey
from pinfold.scaletrust.signing import HASHES

MAX_CHAIN = 2**16  # bytes of PEM
SELF_SIGNED_DAYS = 30


class KeyServer:
    def __init__(self, keys: Keys, name: str) -> None:
        self._key, self._name = keys.private_key(name), name

    def sign(self, digest: bytes, hash: str = "sha256", pss: bool = False) -> bytes:
        """The digest is of the ECDHE parameters in TLS 1.2, and of the transcript in 1.3."""
        hashed = Prehashed(algorithm := HASHES[hash])
        if isinstance(self._key, EcKey):
            return self._key.sign(digest, ec.ECDSA(hashed))
        salted = padding.PSS(padding.MGF1(algorithm), padding.PSS.DIGEST_LENGTH)
        return self._key.sign(digest, salted if pss else padding.PKCS1v15(), hashed)

    def chain_in(self, pem: bytes) -> list[x509.Certificate]:
        """The first must be for this key."""
        try:
            chain = x509.load_pem_x509_certificates(pem)
            is_ours = chain[0].public_key() == self._key.public_key()
        except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
            raise InputError("the certificate's file holds no valid certificate in PEM") from None
        if not is_ours:
            raise InputError(f"the first certificate is not for the key {self._name!r}")
        return chain

    def self_signed(self, hosts: Sequence[str]) -> x509.Certificate:
        subject, now = x509.Name.from_rfc4514_string("CN=Keyless SSL"), datetime.now(UTC)
        valid = now - timedelta(hours=1), now + timedelta(SELF_SIGNED_DAYS)
        head = subject, subject, self._key.public_key(), x509.random_serial_number()
        names = x509.SubjectAlternativeName(map(_named, dict.fromkeys(hosts)))
        builder = x509.CertificateBuilder(*head, *valid).add_extension(names, critical=False)
        return builder.sign(self._key, HASHES["sha256"])


def _named(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not (host and host.isascii()):
            raise InputError(f"{host!r:.80} is not an address, or a host's name in ASCII") from None
        return x509.DNSName(host)
