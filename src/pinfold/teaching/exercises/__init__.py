"""The exercises, a module for each notebook."""

from pinfold.teaching.exercises import (
    breaking,
    deleting,
    figures,
    hiding,
    lending,
    log,
    logins,
    planning,
    puncturing,
    queueing,
    recovery,
)

__all__ = [
    "breaking",
    "deleting",
    "figures",
    "hiding",
    "lending",
    "log",
    "logins",
    "planning",
    "puncturing",
    "queueing",
    "recovery",
]
