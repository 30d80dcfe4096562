"""The exercises, a module for each notebook."""

from pinfold.teaching.exercises import (
    breaking,
    deleting,
    figures,
    hiding,
    log,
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
    "log",
    "planning",
    "puncturing",
    "queueing",
    "recovery",
]
