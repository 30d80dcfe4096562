"""Asking before what cannot be undone."""

import sys

import typer

from pinfold.cli import interrupts
from pinfold.cli.output import printable
from pinfold.common.prompts import at_terminal
from pinfold.errors import InputError, Refused


def confirm(harm: str, yes: bool = False) -> None:
    """`harm` is what this does, as in "deletes the key for good"."""
    if yes:
        return
    if not at_terminal():
        raise InputError(f"this {harm}; confirm it with --yes")
    if not agrees(f"This {harm}"):
        raise Refused("nothing was changed")


def agrees(warning: str) -> bool:
    try:
        return typer.confirm(f"{printable(warning)}. Go on?", err=True)
    except typer.Abort:  # Ctrl-C or Ctrl-D
        print(file=sys.stderr)
        if interrupts.arrived():
            raise KeyboardInterrupt from None
        return False
