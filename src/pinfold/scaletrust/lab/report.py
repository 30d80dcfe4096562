"""What came of an attack."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

Hand = Literal["", "added", "altered"]


class Outcome(StrEnum):
    SUCCEEDED = "succeeded unnoticed"
    DETECTED = "detected"  # the insider gained something, and the service said so
    PREVENTED = "prevented"  # it gained nothing, with or without an alarm
    NOT_APPLICABLE = "not applicable"


@dataclass(frozen=True)
class Logged:
    """An entry as the HSM wrote it, whatever the auditor was shown."""

    number: int
    session: int
    function: str
    result: str
    used: tuple[int, ...]  # handles
    made: tuple[int, ...]
    keys: str  # the same handles, in the notation of Table IV
    insider: Hand  # "altered" is of the command, or of its answer


@dataclass(frozen=True)
class Report:
    attack: str
    target: str
    outcome: Outcome
    narration: tuple[str, ...]
    log: tuple[Logged, ...] = ()
    gains: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()  # keys, such as "alice/signing"
    working: tuple[str, ...] = ()  # those that signed or encrypted afterwards

    def findings(self) -> list[tuple[str, str]]:
        """Each with its heading."""
        keys = ("Revoked", self.revoked), ("Still working", self.working)
        return [
            *(("Gain", each) for each in self.gains),
            *(("Alarm", each) for each in self.alarms),
            *((heading, ", ".join(names)) for heading, names in keys if names),
            ("Outcome", str(self.outcome)),
        ]
