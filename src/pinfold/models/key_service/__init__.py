"""Measuring ScaleTrust beside its baselines, for its figures and its benchmarks."""

from pinfold.common.extras import lacking
from pinfold.hardware import softhsm

PLAIN, SCALETRUST, STRAWMAN = SYSTEMS = "Plain service", "ScaleTrust", "Strawman"
BATCH = 100  # signatures from one restoring of a key, as in section VII


def missing(*extras: str) -> str | None:
    """What to install first, if anything."""
    hints = [None if softhsm.find_module() else softhsm.HINT, *map(lacking, extras)]
    return next(filter(None, hints), None)
