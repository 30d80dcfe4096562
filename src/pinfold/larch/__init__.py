"""Larch: FIDO2, TOTP and password logins that always leave a private record.

After Dauterman, Lin, Corrigan-Gibbs and Mazières, "Accountable authentication with privacy
protection: The Larch system for universal login". Only the names below are public.
"""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.larch.errors import (
        LogCheated,
        LogWarning,
        OutOfPresignatures,
        PolicyRefused,
        UnknownAccount,
    )
    from pinfold.larch.policy import Policy
    from pinfold.larch.serving import serve
    from pinfold.larch.vault import Vault

__all__ = [
    "LogCheated",
    "LogWarning",
    "OutOfPresignatures",
    "Policy",
    "PolicyRefused",
    "UnknownAccount",
    "Vault",
    "serve",
]

_HOMES = dict.fromkeys(__all__, "errors") | {
    "Policy": "policy",
    "Vault": "vault",
    "serve": "serving",
}
__getattr__, __dir__ = lazily(__name__, _HOMES)
