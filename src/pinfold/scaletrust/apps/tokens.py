"""A service that issues JSON Web Tokens (RFC 7519), signed with ES256 in the HSM."""

import json
import time
from typing import Any

from pinfold.common.extras import require
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.scaletrust.apps.calls import Keys
from pinfold.scaletrust.private_keys import EcKey

MAX_CLAIMS = 2**16  # bytes of JSON
MAX_LIFETIME = 10 * 366 * 24 * 3600  # seconds
_TIMES = "exp", "nbf", "iat"


class Issuer:
    def __init__(self, keys: Keys, name: str) -> None:
        require("apps", "jwt")
        if not isinstance(key := keys.private_key(name), EcKey):
            raise InputError(f"ES256 needs a p256 key, and {name!r} is rsa2048")
        self._key, self._name = key, name

    def issue(self, claims: dict[str, Any], lifetime: int = 3600) -> str:
        """`iat` and `exp` are added, unless the claims have them. `kid` is the key's name."""
        import jwt

        check_whole("a token's lifetime, in seconds,", lifetime, 1, MAX_LIFETIME)
        for name in _TIMES:
            if type(claims.get(name, 0)) not in (int, float):
                raise InputError(f"the claim {name!r} must be a number of seconds since 1970")
        now = int(time.time())
        payload = {"iat": now, "exp": now + lifetime} | claims
        try:
            return jwt.encode(payload, self._key, "ES256", {"kid": self._name})
        except TypeError as error:
            raise InputError(f"these claims make no token: {error}") from None


def read_claims(text: bytes) -> dict[str, Any]:
    try:
        claims = json.loads(text)
        json.dumps(claims, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the claims are not JSON: {error}") from None
    if not isinstance(claims, dict):
        raise InputError('the claims must be a JSON object, such as {"sub": "alice"}')
    return claims
