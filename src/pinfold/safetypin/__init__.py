"""SafetyPin: encrypted backups under a PIN, protected by a fleet of HSMs.

After Dauterman, Corrigan-Gibbs and Mazières, "SafetyPin: Encrypted Backups with Human-Memorable
Secrets". Only the names below are public.
"""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.safetypin.deployment import Deployment
    from pinfold.safetypin.errors import (
        AttemptPending,
        BackupExpired,
        BackupSpent,
        GuessesSpent,
        RecoveryUnfinished,
        RosterChurn,
        TooFewHsms,
        UnknownUser,
        Unproven,
        WeakParameters,
        WrongPin,
    )
    from pinfold.safetypin.keepers import auditor_key
    from pinfold.safetypin.lab import attack
    from pinfold.safetypin.parameters import Parameters
    from pinfold.safetypin.remote import Remote

__all__ = [
    "AttemptPending",
    "BackupExpired",
    "BackupSpent",
    "Deployment",
    "GuessesSpent",
    "Parameters",
    "RecoveryUnfinished",
    "Remote",
    "RosterChurn",
    "TooFewHsms",
    "UnknownUser",
    "Unproven",
    "WeakParameters",
    "WrongPin",
    "attack",
    "auditor_key",
]

# Each is loaded on first use, so that a formula does not wait for the whole protocol.
_HOMES = dict.fromkeys(__all__, "errors") | {
    "Deployment": "deployment",
    "Parameters": "parameters",
    "Remote": "remote",
    "attack": "lab",
    "auditor_key": "keepers",
}
__getattr__, __dir__ = lazily(__name__, _HOMES)
