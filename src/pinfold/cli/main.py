"""The entry point, and the one place where an error becomes a line and an exit status."""

import io
import logging
import sys
import traceback
import warnings
from typing import Annotated

import typer

from pinfold.cli import (
    bench,
    cks,
    device,
    doctor,
    holepunch,
    larch,
    notebooks,
    reproduce,
    safetypin,
    scaletrust,
    sweep,
)
from pinfold.cli.output import print_json, say
from pinfold.errors import InputError, PinfoldError

_INTERRUPTED = 130
_DETAILS = ("retry", "guesses_left", "resumes_at")  # of an error, that --json passes on
_GROUPS = [[], ["safetypin"], ["holepunch"], ["device"], ["larch"], ["cks"], ["scaletrust"]]
_GROUPS += [["larch", name] for name in larch.GROUPS]

app = typer.Typer(
    help="Systems that keep people's keys on small trusted hardware. For research and teaching.",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,  # which would print local variables, and so secrets
    rich_markup_mode=None,
)
app.add_typer(safetypin.app, name="safetypin")
app.add_typer(larch.app, name="larch")
app.add_typer(holepunch.app, name="holepunch")
app.add_typer(cks.app, name="cks")
app.add_typer(scaletrust.app, name="scaletrust")
app.add_typer(device.app, name="device")
app.command()(doctor.doctor)
app.command()(reproduce.reproduce)
app.command()(sweep.sweep)
app.command()(bench.bench)
app.command()(notebooks.notebooks)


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
        if record.exc_info:  # a fault of Pinfold's own, in a server that goes on running
            traceback.print_exception(record.exc_info[1])


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    logger = logging.getLogger("pinfold")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Say())
    arguments = sys.argv[1:]
    if arguments in _GROUPS:
        arguments.append("--help")
    try:
        status = app(list(arguments), prog_name="pinfold", standalone_mode=False)
    except (PinfoldError, OSError, typer.TyperException) as error:
        message = _describe(error)
        say(f"error: {message}")
        if "--json" in arguments:
            details = {name: getattr(error, name) for name in _DETAILS if hasattr(error, name)}
            print_json(
                {"error": type(error).__name__, "message": message, "retry": False, **details}
            )
        status = 1 if isinstance(error, PinfoldError) and not isinstance(error, InputError) else 2
    if status == _INTERRUPTED:
        resumes = arguments[:1] not in (
            ["device"],
            ["holepunch"],
            ["larch"],
            ["cks"],
            ["scaletrust"],
        )
        say("interrupted; run the same command again to finish" if resumes else "interrupted")
    sys.exit(status)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = str(error.filename or "")
        shown = name if len(name) < 300 else f"{name[:140]}...{name[-140:]}"
        return f"{shown}: {error.strerror}" if name else error.strerror
    return str(getattr(error, "format_message", error.__str__)())
