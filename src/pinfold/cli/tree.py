"""The top-level commands. A group of commands is loaded only when it is named."""

from collections.abc import Collection
from importlib import import_module
from typing import Annotated

import typer

from pinfold.cli import bench, doctor, notebooks, reproduce, sweep
from pinfold.cli.parsing import QuickCommand, QuickGroup

GROUPS = {
    "safetypin": "Backups under a PIN, protected by a fleet of HSMs.",
    "larch": "Logins that always leave a private record.",
    "holepunch": "A file system whose deletions are final.",
    "cks": "Personal keys in an enclave on a server.",
    "scaletrust": "Many tenants on one HSM, safe from its operator.",
    "device": "Devices on a serial port or USB.",
}


def build(loaded: Collection[str] = GROUPS) -> typer.Typer:
    """The other groups are only listed."""
    app = typer.Typer(
        cls=QuickGroup,
        help="Systems that keep people's keys on small trusted hardware. "
        "For research and teaching.",
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,  # which would print local variables, and so secrets
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name, about in GROUPS.items():
        group = import_module(f"pinfold.cli.{name}").app if name in loaded else typer.Typer()
        app.add_typer(group, name=name, help=about)
    for command in (
        doctor.doctor,
        reproduce.reproduce,
        sweep.sweep,
        bench.bench,
        notebooks.notebooks,
    ):
        app.command(cls=QuickCommand)(command)
    return app


def is_group(app: typer.Typer, words: list[str]) -> bool:
    """Whether they name a group, and no command in it."""
    if not words:
        return True
    inner = (each.typer_instance for each in app.registered_groups if each.name == words[0])
    return any(group and is_group(group, words[1:]) for group in inner)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pinfold {version('pinfold')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass
