"""Three kinds of site, which know nothing of Larch. They check logins with `cryptography`."""

import base64
import hashlib
import json
from typing import Protocol

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_der_public_key
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from pinfold.common.randomness import Random
from pinfold.larch.client.logins import Logins
from pinfold.larch.webauthn.options import to_base64url

Seen = dict[str, str]  # values, by what they are


def brief(data: bytes) -> str:
    return f"{data[:8].hex()}... ({len(data):,} bytes)" if len(data) > 8 else data.hex()


class Site(Protocol):
    def __init__(self, name: str, vault: Logins, rng: Random) -> None:
        """Registers the vault's user."""

    def log_in(self, vault: Logins) -> tuple[Seen, Seen]:
        """What the client ends with, and what the site sees."""


class Fido2Site:
    def __init__(self, name: str, vault: Logins, rng: Random) -> None:
        self.name, self._origin, self._rng = name, f"https://{name}", rng
        user = {"id": to_base64url(rng(8)), "name": "alice"}
        options = {"rp": {}, "user": user, "pubKeyCredParams": [], **self._challenge()}
        self._key = _decode(vault.add_fido2(options, self._origin)["response"]["publicKey"])

    def log_in(self, vault: Logins) -> tuple[Seen, Seen]:
        options = self._challenge()
        response = vault.fido2(options, self._origin)["response"]
        data, client_data, signature = (
            _decode(response[name]) for name in ("authenticatorData", "clientDataJSON", "signature")
        )
        said = json.loads(client_data)
        fresh = (said["challenge"], said["origin"]) == (options["challenge"], self._origin)
        right = fresh and self._verifies(data + hashlib.sha256(client_data).digest(), signature)
        both = {"challenge": brief(_decode(options["challenge"])), "signature": brief(signature)}
        verdict = "the signature verifies" if right else "the signature is wrong"
        return both, {"public key": brief(self._key[-64:]), **both, "verdict": verdict}

    def _challenge(self) -> dict[str, str]:
        return {"challenge": to_base64url(self._rng(32))}

    def _verifies(self, message: bytes, signature: bytes) -> bool:
        key = load_der_public_key(self._key)
        assert isinstance(key, ec.EllipticCurvePublicKey)
        try:
            key.verify(signature, message, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            return False
        return True


class TotpSite:
    def __init__(self, name: str, vault: Logins, rng: Random) -> None:
        self.name, self._secret = name, rng(20)
        vault.add_totp(name, base64.b32encode(self._secret).decode())

    def log_in(self, vault: Logins) -> tuple[Seen, Seen]:
        code = vault.totp(self.name)
        right = TOTP(self._secret, 6, hashes.SHA1(), 30).generate(code.time).decode() == code.code
        both, verdict = {"code": code.code}, f"the code is {'right' if right else 'wrong'}"
        return both, {"secret": brief(self._secret), **both, "verdict": verdict}


class PasswordSite:
    def __init__(self, name: str, vault: Logins, rng: Random) -> None:
        self.name, self._password = name, vault.add_password(name)

    def log_in(self, vault: Logins) -> tuple[Seen, Seen]:
        both = {"password": vault.password(self.name)}
        right = both["password"] == self._password
        return both, {**both, "verdict": f"the password is {'right' if right else 'wrong'}"}


SITES: dict[str, type[Site]] = {"fido2": Fido2Site, "totp": TotpSite, "password": PasswordSite}


def _decode(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
