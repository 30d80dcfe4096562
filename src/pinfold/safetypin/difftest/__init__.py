"""Differential testing: a device and the Python reference get the same requests."""

from pinfold.safetypin.difftest.outcome import Outcome
from pinfold.safetypin.difftest.run import difftest

__all__ = ["Outcome", "difftest"]
