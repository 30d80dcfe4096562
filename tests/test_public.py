"""The public API and the commands, held to a list. Running this file rewrites the list."""

import inspect
import re
from enum import Enum
from importlib import import_module
from pathlib import Path

from typer.main import get_command

from pinfold.cli.tree import build

HERE = Path(__file__).parent
PINNED = HERE / "public.txt"
NOT_MADE_BY_USERS = "Account", "Tenant", "Backend", "FullAnchor"
ROWS = re.findall(
    r"(?m)^\| `(pinfold[\w.]*)` \| (.*?) \|", (HERE.parent / "docs/reference.md").read_text()
)


def parameters(function, name):
    """A line for each, so that adding one leaves the others' lines as they were."""
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = place if each.kind <= each.POSITIONAL_OR_KEYWORD else each.kind.name.lower()
        plain = isinstance(each.default, str | bytes | int | float | tuple | None)
        default = "" if each.default is each.empty else f"={each.default!r}" if plain else "=..."
        yield f"{name} {where} {each.name}{default}"


def members(value, name):
    if not inspect.isclass(value):
        yield from parameters(value, name)
    elif issubclass(value, Enum):
        yield from (f"{name}.{each}" for each in value.__members__)
    elif issubclass(value, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-2])
    else:
        yield from [name] if value.__name__ in NOT_MADE_BY_USERS else parameters(value, name)
        for member, each in inspect.getmembers(value):
            if not member.startswith("_"):
                is_function = inspect.isfunction(each) or inspect.ismethod(each)
                yield from (
                    parameters(each, f"{name}.{member}") if is_function else [f"{name}.{member}"]
                )


def flags(command, name):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        spellings = (
            [f"argument {arguments.index(each)}"]
            if each in arguments
            else each.opts + each.secondary_opts
        )
        yield from (f"{name} {spelling}{' (required)' * each.required}" for spelling in spellings)
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{name} {word}")


def surface():
    lines = list(flags(get_command(build()), "pinfold"))
    for module, _ in ROWS:
        for name in import_module(module).__all__:
            lines += members(getattr(import_module(module), name), f"{module}.{name}")
    return lines


def test_nothing_public_has_changed_and_nothing_has_become_public_unawares():
    pinned, now = set(PINNED.read_text().splitlines()), set(surface())
    assert not pinned - now, "programs that use these would break"
    assert not now - pinned, "if these are to be public for good, run: python tests/test_public.py"


def test_the_reference_names_all_that_is_exported():
    for module, listed in ROWS:
        assert re.findall(r"`(\w+)`", listed) == list(import_module(module).__all__)


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n")
