"""The exercises, a module for each notebook."""

from pinfold.teaching.exercises import (
    auditing,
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
    "auditing",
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
