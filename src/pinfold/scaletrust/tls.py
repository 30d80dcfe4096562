"""TLS 1.3 over bytes that someone else carries, so that it can end inside the enclave."""

import os
import ssl
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat

ID_SIZE = 16  # a connection's random id goes before each of its client's messages


class Connection:
    """Either end. Any call may raise ssl.SSLError."""

    def __init__(self, context: ssl.SSLContext, *, server: bool) -> None:
        self._in, self._out = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._in, self._out, server_side=server)

    def receive(self, records: bytes) -> bytes:
        """Returns what they hold, which in the handshake is nothing."""
        self._in.write(records)
        pieces = []
        with suppress(ssl.SSLWantReadError):
            while piece := self._tls.read(2**14):
                pieces.append(piece)
                if not self._in.pending:
                    break
        return b"".join(pieces)

    def send(self, message: bytes = b"") -> bytes:
        """Returns the records to carry, with any of the handshake's."""
        if message:
            self._tls.write(message)
        return self._out.read()


def server_context() -> tuple[ssl.SSLContext, bytes]:
    """With a new key, and its certificate in DER."""
    key, name = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=commander"),
    )
    always = datetime(1970, 1, 1), datetime(9999, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *always)
    certificate, password = builder.sign(key, SHA256()), os.urandom(32).hex()
    locked = serialization.BestAvailableEncryption(password.encode())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version, context.num_tickets = ssl.TLSVersion.TLSv1_3, 0
    with tempfile.TemporaryDirectory() as folder:  # `ssl` reads keys only from files
        pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, locked)
        (path := Path(folder, "key")).write_bytes(certificate.public_bytes(Encoding.PEM) + pem)
        context.load_cert_chain(path, password=password)
    return context, certificate.public_bytes(Encoding.DER)


def client_context(certificate: bytes) -> ssl.SSLContext:
    """It trusts that certificate alone."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version, context.check_hostname = ssl.TLSVersion.TLSv1_3, False
    # As DER it is refused if another user of OpenSSL here, like SoftHSM, left an error unread.
    context.load_verify_locations(cadata=ssl.DER_cert_to_PEM_cert(certificate))
    return context
