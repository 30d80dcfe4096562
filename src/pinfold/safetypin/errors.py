"""What can go wrong with a backup or a recovery."""

from pinfold.errors import InputError, Refused


class UnknownUser(InputError):
    """The provider has no backup under this name."""


class WrongPin(Refused):
    """The PIN does not open the backup."""

    def __init__(self, message: str, guesses_left: int, retry: bool = False) -> None:
        super().__init__(message, guesses_left, retry)
        self.guesses_left, self.retry = guesses_left, retry

    def __str__(self) -> str:
        return str(self.args[0])


class GuessesSpent(Refused):
    """The log holds as many attempts at this backup as its policy allows."""

    def __init__(self, message: str, retry: bool = False) -> None:
        super().__init__(message)
        self.retry = retry  # after the log is next collected


class BackupSpent(Refused):
    """The backup has been recovered, and its HSMs have punctured their keys."""


class BackupExpired(Refused):
    """The backup was not renewed before its keys were rotated away, or its HSMs left."""


class TooFewHsms(Refused):
    """Not enough HSMs answered."""

    retry = True


class AttemptPending(Refused):
    """The attempt waits for the log, or for an external auditor. Resuming it costs no guess."""

    retry = True


class RecoveryUnfinished(Refused):
    """A new backup would replace one that this client has spent, and has yet to restore."""


class Unproven(Refused):
    """The provider shows a roster or a log that the HSMs, or this client's pin, do not bear out."""


class WeakParameters(UserWarning):
    """The parameters are usable, and weaker than the presets."""


class RosterChurn(UserWarning):
    """More HSMs have joined or left, since this client last looked, than may be stolen."""
