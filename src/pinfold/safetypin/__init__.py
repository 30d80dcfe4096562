"""SafetyPin: encrypted backups under a PIN, protected by a fleet of HSMs.

After Dauterman, Corrigan-Gibbs and Mazières, "SafetyPin: Encrypted Backups with Human-Memorable
Secrets". Only the names below are public.
"""

from pinfold.safetypin.deployment import Deployment
from pinfold.safetypin.errors import (
    BackupSpent,
    GuessesSpent,
    KeysFull,
    RecoveryUnfinished,
    TooFewHsms,
    UnknownUser,
    WeakParameters,
    WrongPin,
)
from pinfold.safetypin.parameters import Parameters

__all__ = [
    "BackupSpent",
    "Deployment",
    "GuessesSpent",
    "KeysFull",
    "Parameters",
    "RecoveryUnfinished",
    "TooFewHsms",
    "UnknownUser",
    "WeakParameters",
    "WrongPin",
]
