"""The two ceremonies: what a browser and an authenticator put around a key and a signature."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from pinfold.common.randomness import system
from pinfold.errors import Refused
from pinfold.larch.webauthn.options import (
    ES256,
    PUBLIC_KEY,
    Login,
    read_login,
    read_registration,
    to_base64url,
)

# The flags of authenticator data (§6.1). A vault can be copied, so its keys are backup-eligible.
_USER_PRESENT = 0x01
_BACKUP_ELIGIBLE = 0x08
_HAS_CREDENTIAL = 0x40

_COUNTER = bytes(4)  # zero means that there is none, so copies of a vault need not keep in step
_AAGUID = bytes(16)  # names no model, so a site is not told that Larch is in use


class AlreadyRegistered(Refused):
    """The authenticator holds a credential that the site has excluded."""


class Credential(NamedTuple):
    id: bytes
    rp_id: str
    user_id: bytes
    user_name: str


class Authenticator(Protocol):
    def credentials(self, rp_id: str) -> list[Credential]:
        """Oldest first."""

    def create(self, rp_id: str, user_id: bytes, user_name: str) -> tuple[bytes, bytes]:
        """A new credential's id, and its compressed P-256 public key."""

    def sign(self, credential: Credential, message: bytes) -> bytes:
        """ECDSA's r ‖ s, on 37 bytes of authenticator data and the client data's hash."""


def register(
    authenticator: Authenticator, options: Mapping[str, Any], origin: str
) -> dict[str, Any]:
    """From `PublicKeyCredentialCreationOptionsJSON` to `RegistrationResponseJSON` (§5.1.3)."""
    import cbor2

    request = read_registration(options, origin)
    origin, rp_id = request.caller
    if any(held.id in request.excluded for held in authenticator.credentials(rp_id)):
        raise AlreadyRegistered(f"this account at {rp_id} is registered already")

    credential_id, public_key = authenticator.create(rp_id, request.user_id, request.user_name)
    cose_key, der_key = _encode_key(public_key)
    attested = _AAGUID + len(credential_id).to_bytes(2) + credential_id + cose_key  # §6.5.1
    data = _authenticator_data(rp_id, _HAS_CREDENTIAL) + attested
    attestation = cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data}, canonical=True)
    response = {
        "clientDataJSON": to_base64url(_client_data("create", request.challenge, origin)),
        "attestationObject": to_base64url(attestation),
        "authenticatorData": to_base64url(data),
        "publicKey": to_base64url(der_key),
        "publicKeyAlgorithm": ES256,
        "transports": ["internal"],
    }
    extensions = {"credProps": {"rk": True}} if request.wants_properties else {}
    return _credential(credential_id, response, extensions)


def authenticate(
    authenticator: Authenticator, options: Mapping[str, Any], origin: str
) -> dict[str, Any]:
    """From `PublicKeyCredentialRequestOptionsJSON` to `AuthenticationResponseJSON` (§5.1.4)."""
    from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

    request = read_login(options, origin)
    origin, rp_id = request.caller
    credential = _choose(authenticator.credentials(rp_id), request)

    # The log sees a digest of this. With a challenge that it could guess, it could test for a site.
    client_data = _client_data("get", request.challenge, origin, salt=to_base64url(system(16)))
    data = _authenticator_data(rp_id)
    signature = authenticator.sign(credential, data + hashlib.sha256(client_data).digest())
    r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
    response = {
        "clientDataJSON": to_base64url(client_data),
        "authenticatorData": to_base64url(data),
        "signature": to_base64url(encode_dss_signature(r, s)),
        "userHandle": to_base64url(credential.user_id),
    }
    return _credential(credential.id, response, {})


def _choose(held: list[Credential], request: Login) -> Credential:
    rp_id = request.caller.rp_id
    if not held:
        raise Refused(f"there is no FIDO2 account for {rp_id}")
    # Of one user's credentials, the newest stands for them all (§6.3.2).
    users = {each.user_id: each for each in held if request.allows(each.id)}
    if not users:
        raise Refused(f"{rp_id} asks for a credential that is not here")
    if len(users) > 1:
        names = ", ".join(repr(each.user_name) for each in users.values())
        raise Refused(f"there are several accounts for {rp_id}; choose one of {names}")
    return users.popitem()[1]


def _client_data(ceremony: str, challenge: bytes, origin: str, **more: str) -> bytes:
    """In the order and spacing of §5.8.1.1, which lets a site check it without parsing it."""
    members = {
        "type": f"webauthn.{ceremony}",
        "challenge": to_base64url(challenge),
        "origin": origin,
        "crossOrigin": False,
    }
    return json.dumps(members | more, separators=(",", ":")).encode()


def _authenticator_data(rp_id: str, flags: int = 0) -> bytes:
    flags |= _USER_PRESENT | _BACKUP_ELIGIBLE
    return hashlib.sha256(rp_id.encode()).digest() + bytes([flags]) + _COUNTER


def _encode_key(compressed: bytes) -> tuple[bytes, bytes]:
    """As a COSE key (§6.5.1.1), and as a SubjectPublicKeyInfo."""
    import cbor2
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), compressed)
    point = key.public_numbers()
    # The key's type (EC2), its algorithm, its curve (P-256), and its coordinates.
    cose = {1: 2, 3: ES256, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
    return (
        cbor2.dumps(cose, canonical=True),
        key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo),
    )


def _credential(
    credential_id: bytes, response: Mapping[str, Any], extensions: Mapping[str, Any]
) -> dict[str, Any]:
    return {
        "id": to_base64url(credential_id),
        "rawId": to_base64url(credential_id),
        "type": PUBLIC_KEY,
        "authenticatorAttachment": "platform",
        "response": response,
        "clientExtensionResults": extensions,
    }
