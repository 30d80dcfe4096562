"""Cloud Key Store: a personal key in an enclave on someone else's server.

After Kurnikov, Paverd, Mannan and Asokan, "Keys in the Clouds: Auditable Multi-device Access to
Cryptographic Credentials". Only the names below are public.
"""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.cks.account import Account
    from pinfold.cks.errors import (
        BackedOff,
        BadQuote,
        CodeNeeded,
        PolicyRefused,
        UnknownKey,
        WrongPassword,
    )
    from pinfold.cks.lock_proofs import verify_lock
    from pinfold.cks.policy import Policy
    from pinfold.cks.serving import serve, serve_time
    from pinfold.cks.store import Store

__all__ = [
    "Account",
    "BackedOff",
    "BadQuote",
    "CodeNeeded",
    "Policy",
    "PolicyRefused",
    "Store",
    "UnknownKey",
    "WrongPassword",
    "serve",
    "serve_time",
    "verify_lock",
]

_HOMES = dict.fromkeys(__all__, "errors") | {
    "Account": "account",
    "Policy": "policy",
    "Store": "store",
    "serve": "serving",
    "serve_time": "serving",
    "verify_lock": "lock_proofs",
}
__getattr__, __dir__ = lazily(__name__, _HOMES)
