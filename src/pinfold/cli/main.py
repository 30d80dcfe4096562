"""The entry point, and the one place where an error becomes a line and an exit status."""

import io
import logging
import sys
import warnings
from typing import Annotated

import typer

from pinfold.cli import bench, reproduce, safetypin
from pinfold.cli.output import say
from pinfold.errors import InputError, PinfoldError

app = typer.Typer(
    help="Systems that keep people's keys on small trusted hardware. For research and teaching.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # which would print local variables, and so secrets
    rich_markup_mode=None,
)
app.add_typer(safetypin.app, name="safetypin")
app.command()(reproduce.reproduce)
app.command()(bench.bench)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pinfold {version('pinfold')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    logger = logging.getLogger("pinfold")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Say())
    try:
        app(prog_name="pinfold")
    except PinfoldError as error:
        say(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        say(f"error: {place}{error.strerror or error}")
        sys.exit(2)
