"""The entry point, and the one place where an error becomes a line and an exit status."""

import io
import logging
import os
import sys
import traceback
import warnings

import typer

from pinfold.cli import tree
from pinfold.cli.output import print_json, say
from pinfold.errors import InputError, PinfoldError

_INTERRUPTED = 130
_DETAILS = ("retry", "guesses_left", "resumes_at")  # of an error, that --json passes on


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
    try:
        app = tree.build(tree.GROUPS if "_PINFOLD_COMPLETE" in os.environ else arguments[:1])
        arguments += ["--help"] * tree.is_group(app, arguments)
        status = app(list(arguments), prog_name="pinfold", standalone_mode=False)
    except KeyboardInterrupt:
        status = _INTERRUPTED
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
        resumes = arguments[:1] == ["safetypin"] or not tree.GROUPS.keys() & arguments[:1]
        say("interrupted; run the same command again to finish" if resumes else "interrupted")
    sys.exit(status)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = str(error.filename or "")
        shown = name if len(name) < 300 else f"{name[:140]}...{name[-140:]}"
        return f"{shown}: {error.strerror}" if name else error.strerror
    return str(getattr(error, "format_message", error.__str__)())
