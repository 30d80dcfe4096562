"""WebAuthn as a site sees it (W3C Web Authentication, Level 3), over any ES256 signer."""

from pinfold.larch.webauthn.ceremonies import (
    AlreadyRegistered,
    Authenticator,
    Credential,
    authenticate,
    register,
)
from pinfold.larch.webauthn.options import Unsupported, read_login, read_registration
from pinfold.larch.webauthn.origins import WrongOrigin

__all__ = [
    "AlreadyRegistered",
    "Authenticator",
    "Credential",
    "Unsupported",
    "WrongOrigin",
    "authenticate",
    "read_login",
    "read_registration",
    "register",
]
