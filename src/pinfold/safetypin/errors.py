"""What can go wrong with a backup or a recovery."""

from pinfold.errors import InputError, Refused


class UnknownUser(InputError):
    """The provider has no backup under this name."""


class WrongPin(Refused):
    """The PIN does not open the backup."""

    def __init__(self, message: str, guesses_left: int) -> None:
        super().__init__(message, guesses_left)
        self.guesses_left = guesses_left

    def __str__(self) -> str:
        return str(self.args[0])


class GuessesSpent(Refused):
    """The log holds as many attempts at this backup as its policy allows."""


class BackupSpent(Refused):
    """The backup has been recovered, and its HSMs have punctured their keys."""


class TooFewHsms(Refused):
    """Not enough HSMs answered. The same call may succeed once more of them do."""


class KeysFull(Refused):
    """So many slots are deleted that a new backup would be unlikely to come back."""


class RecoveryUnfinished(Refused):
    """A new backup would replace one that this client has spent, and has yet to restore."""


class WeakParameters(UserWarning):
    """The parameters are usable, and weaker than the presets."""
