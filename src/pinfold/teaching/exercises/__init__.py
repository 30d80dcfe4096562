"""The exercises, a module for each notebook."""

from pinfold.teaching.exercises import breaking, hiding, log, puncturing, recovery

__all__ = ["breaking", "hiding", "log", "puncturing", "recovery"]
