"""A tenant's two channels: TLS to the commander, and inside it a secret shared with the HSM."""

import ssl
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap_with_padding

from pinfold.common import randomness
from pinfold.common.encoding import Malformed
from pinfold.common.refusals import errors_in, rebuilt
from pinfold.errors import Refused
from pinfold.hardware.enclave import trust
from pinfold.scaletrust import errors, tls
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.attestation import Attested, attested
from pinfold.scaletrust.errors import BadQuote, SessionLost, TamperingDetected
from pinfold.scaletrust.links import Link

PROGRAM = "pinfold.scaletrust.enclave.program:KeyService"
_OAEP = padding.OAEP(padding.MGF1(SHA1()), SHA1(), None)  # all that SoftHSM takes

R = TypeVar("R", bound=m.Reply)


def checked(link: Link, fingerprint: str | None, enclave: str | None) -> Attested:
    """With no `fingerprint`, any service will do. With no `enclave`, any of Pinfold's."""
    found = attested(link.attest())
    trust.check(PROGRAM, found.measurement, enclave, "service")
    if fingerprint not in (None, found.fingerprint):
        raise BadQuote(
            f"this is another service: its fingerprint is {found.fingerprint}, not {fingerprint}"
        )
    return found


class Tunnel:
    """TLS, through a link, to whoever has the certificate's key."""

    def __init__(self, link: Link, certificate: bytes) -> None:
        self._link, self._id = link, randomness.system(tls.ID_SIZE)
        self._connection = tls.Connection(tls.client_context(certificate), server=False)
        self._connection.receive(b"")
        self.exchange(b"")

    def exchange(self, message: bytes) -> bytes:
        try:
            if records := self._link.call(self._id + self._connection.send(message)):
                return self._connection.receive(records)
        except ssl.SSLError:
            raise SessionLost("TLS to the commander was broken on its way") from None
        raise SessionLost("the commander has ended the connection")


class Session:
    """For one thread at a time. After any error but the commander's refusal, make another."""

    def __init__(
        self, link: Link, service: Attested, id: bytes, token: bytes, create: bool
    ) -> None:
        self._tunnel, self._secret = Tunnel(link, service.certificate), randomness.system(32)
        self.batches: dict[bytes, int] = {}  # the signatures that are left, by key
        self.is_open = True
        self.ask(m.Open(id, token, service.vhsm_key.encrypt(self._secret, _OAEP), create), m.Done)

    def ask(self, request: m.Request, kind: type[R]) -> R:
        self.is_open = False
        try:
            call = m.CALL.encode(m.Call(randomness.system(16), request))
            reply = m.REPLY.decode(self._tunnel.exchange(call))
        except Malformed:
            raise SessionLost("the commander's reply was cut short") from None
        if isinstance(reply, m.Refusal):
            error = rebuilt(reply.error, reply.message, errors_in(errors))
            self.is_open = not isinstance(error, SessionLost | TamperingDetected)
            raise error
        if not isinstance(reply, kind):
            raise Refused("the commander's reply is of the wrong kind")
        self.is_open = True
        return reply

    def from_hsm(self, wrapped: bytes) -> bytes:
        try:
            return aes_key_unwrap_with_padding(self._secret, wrapped)
        except (InvalidUnwrap, ValueError):
            self.is_open = False
            raise TamperingDetected("the HSM's answer is not under the shared secret") from None

    def pad(self, *keys: bytes, even_if_revoked: bool = False) -> bytes:
        return self.from_hsm(self.ask(m.Pad(list(keys), even_if_revoked), m.Shared).data)
