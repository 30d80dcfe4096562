"""What an anchor may offer beyond records."""

from enum import Enum
from typing import NamedTuple

from pinfold.errors import InputError


class Feature(Enum):
    COUNTER = "monotonic counter"
    CLOCK = "clock"
    KEYS = "resident keys"
    QUOTE = "quote"


class Key(Enum):
    """An anchor's resident P-256 keys. Each has one use, and lasts until the keys are erased."""

    SIGNING = "signing"
    AGREEMENT = "agreement"
    ATTESTATION = "attestation"  # signs only quotes, and so is lacking where they are


class Clock(NamedTuple):
    """A power cut may set a clock back, so subtract only readings with equal `restarts`."""

    restarts: int
    milliseconds: int


class Unsupported(InputError):
    """The anchor lacks the feature, as its `lacks` says."""
