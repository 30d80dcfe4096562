"""Keyless SSL's session server: tlslite-ng does all of a handshake but its one signature."""

import logging
import socket
import socketserver
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import tlslite
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from tlslite.constants import CipherSuite

from pinfold.errors import InputError, PinfoldError
from pinfold.scaletrust.apps.keyless import KeyServer
from pinfold.scaletrust.signing import HASHES
from pinfold.service.sockets import listen

MAX_CONNECTIONS = 64  # any more are closed at once
MAX_REQUEST = 2**13  # bytes
SECONDS = 10  # for a connection, from first to last


class _RemoteKey:
    """What tlslite-ng asks of a private key. All but `sign` is the public key's."""

    def __init__(self, server: KeyServer, public: Any) -> None:
        self._server, self._public = server, public
        self.private_key = getattr(public, "public_key", None)  # it reads only the curve

    def sign(
        self, digest: bytes, padding: str = "", hashAlg: str = "", saltLen: int = 0
    ) -> bytearray:
        return bytearray(self._server.sign(bytes(digest), hashAlg, padding == "pss"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._public, name)


class _Server(socketserver.ThreadingMixIn, socketserver.BaseServer):
    def __init__(
        self, listener: socket.socket, keys: KeyServer, chain: Sequence[x509.Certificate]
    ) -> None:
        super().__init__(listener.getsockname(), socketserver.BaseRequestHandler)
        self.fileno, self.get_request = listener.fileno, listener.accept  # type: ignore
        self._chain = tlslite.X509CertChain()
        try:
            self._chain.parsePemList("".join(c.public_bytes(Encoding.PEM).decode() for c in chain))
        except (SyntaxError, KeyError, ValueError) as error:
            raise InputError(f"tlslite-ng cannot read a certificate: {error}") from None
        self._key = _RemoteKey(keys, self._chain.getEndEntityPublicKey())
        self._open: set[socket.socket] = set()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if has_room := len(self._open) < MAX_CONNECTIONS:
            self._open.add(request)
        return has_room

    def finish_request(self, request: Any, client_address: Any) -> None:
        (deadline := threading.Timer(SECONDS, _cut, [request])).start()
        try:
            tls = tlslite.TLSConnection(request)
            tls.closeSocket = False
            tls.handshakeServer(
                certChain=self._chain,
                privateKey=self._key,
                settings=_settings(),
                alpn=[b"http/1.1"],
            )
            tls.write(_response(tls))
            tls.closeSocket = True  # so that it does not wait for the client to close
            tls.close()
        except PinfoldError as error:
            logging.getLogger("pinfold").warning("warning: a handshake was not signed: %s", error)
        except Exception as error:  # tlslite-ng meets bad input with errors of many kinds
            logging.getLogger("pinfold").debug("a connection failed: %r", error)
        finally:
            deadline.cancel()

    def shutdown_request(self, request: Any) -> None:
        self._open.discard(request)
        request.close()

    def server_close(self) -> None:
        for each in list(self._open):
            _cut(each)
        super().server_close()


@contextmanager
def serving(
    keys: KeyServer, chain: Sequence[x509.Certificate], host: str = "127.0.0.1", port: int = 0
) -> Iterator[str]:
    """Serves one page until the block ends, and gives the URL."""
    with listen(host, port, MAX_CONNECTIONS) as listener, _Server(listener, keys, chain) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="pinfold-keyless").start()
        try:
            yield f"https://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            server.shutdown()


def _settings() -> Any:
    """With RSA key exchange, the HSM would decrypt a session's secret in the host's sight."""
    settings = tlslite.HandshakeSettings()
    settings.minVersion, settings.keyExchangeNames = (3, 3), ["ecdhe_rsa", "ecdhe_ecdsa"]
    settings.cipherNames = ["aes128gcm", "aes256gcm", "chacha20-poly1305"]
    settings.rsaSigHashes, settings.ecdsaSigHashes = list(HASHES), ["sha256"]
    return settings


def _response(tls: Any) -> bytes:
    request = b""
    while b"\n\n" not in request.replace(b"\r", b"") and len(request) < MAX_REQUEST:
        if not (piece := tls.read(MAX_REQUEST - len(request))):
            return b""
        request += piece
    version, suite = tls.getVersionName(), CipherSuite.ietfNames[tls.session.cipherSuite]
    status, page = "200 OK", f"{version}, {suite}. The server's key stayed in the HSM.\n"
    if len(request) >= MAX_REQUEST:
        status, page = "431 Request Header Fields Too Large", f"Under {MAX_REQUEST:,} bytes.\n"
    elif not request.startswith(b"GET "):
        status, page = "501 Not Implemented", "This server takes only GET.\n"
    head = f"Content-Type: text/plain\r\nContent-Length: {len(page)}\r\nConnection: close"
    return f"HTTP/1.1 {status}\r\n{head}\r\n\r\n{page}".encode()


def _cut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
