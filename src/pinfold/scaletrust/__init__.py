"""ScaleTrust: many tenants on one PKCS#11 HSM, safe from its operator.

After Han, Yun, Kim, Kim, Son and Han, "Scalable and Secure Virtualization of HSM with ScaleTrust".
Only the names below are public.
"""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.scaletrust.errors import (
        BadCiphertext,
        BadQuote,
        KeyRevoked,
        TamperingDetected,
        TokenFull,
        UnknownKey,
    )
    from pinfold.scaletrust.service import Service
    from pinfold.scaletrust.serving import serve
    from pinfold.scaletrust.tenant import Tenant

__all__ = [
    "BadCiphertext",
    "BadQuote",
    "KeyRevoked",
    "Service",
    "TamperingDetected",
    "Tenant",
    "TokenFull",
    "UnknownKey",
    "serve",
]

_HOMES = dict.fromkeys(__all__, "errors") | {
    "Service": "service",
    "Tenant": "tenant",
    "serve": "serving",
}
__getattr__, __dir__ = lazily(__name__, _HOMES)
