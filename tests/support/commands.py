"""The tree of commands."""

from typer.main import get_command

from pinfold.cli.tree import build


def commands():
    """Each by its name, such as "larch totp add"."""
    return dict(_leaves(get_command(build()), ()))


def _leaves(command, words):
    if not hasattr(command, "commands"):
        yield " ".join(words), command
    for word, inner in getattr(command, "commands", {}).items():
        yield from _leaves(inner, (*words, word))
