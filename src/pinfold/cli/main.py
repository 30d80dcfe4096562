"""The entry point, and the one place where an error becomes a line and an exit status."""

import gc
import logging
import os
import signal
import sys
import traceback
import warnings

from pinfold.cli import interrupts, streams
from pinfold.cli.output import print_json, say
from pinfold.errors import InputError, PinfoldError

_REFUSED, _BAD_INPUT, _SIGNALLED = 1, 2, 128
_DETAILS = ("retry", "guesses_left", "resumes_at")  # of an error, that --json passes on


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
        if record.exc_info:  # a fault of Pinfold's own, in a server that goes on running
            traceback.print_exception(record.exc_info[1])


def main() -> None:
    """Takes over the process's signals and standard streams, and ends it."""
    arguments = sys.argv[1:]
    try:
        with interrupts.unwinding():
            streams.guard()
            status = run(arguments)
    except KeyboardInterrupt:
        if (number := interrupts.arrived() or signal.SIGINT) == signal.SIGINT:
            resumes = arguments[:1] in (["safetypin"], ["sweep"], ["reproduce"], ["notebooks"])
            say("interrupted; run the same command again to finish" if resumes else "interrupted")
        status = _SIGNALLED + number
    gc.freeze()  # or Python would search all that it has loaded for garbage, on its way out
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Runs one command, and returns its exit status."""
    import typer  # here, so that Ctrl-C is caught while it loads

    from pinfold.cli import tree

    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    logger = logging.getLogger("pinfold")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Say())
    try:
        app = tree.build(tree.GROUPS if "_PINFOLD_COMPLETE" in os.environ else arguments[:1])
        words = arguments + ["--help"] * tree.is_group(app, arguments)
        status = app(words, prog_name="pinfold", standalone_mode=False)
        streams.deliver()
    except (PinfoldError, OSError, typer.TyperException) as error:
        if interrupts.arrived():  # which has also stopped a program that the command was using
            raise KeyboardInterrupt from None
        message = _describe(error)
        say(f"error: {message}")
        if "--json" in arguments:
            details = {name: getattr(error, name) for name in _DETAILS if hasattr(error, name)}
            print_json(
                {"error": type(error).__name__, "message": message, "retry": False, **details}
            )
        return _status(error)
    if status == _SIGNALLED + signal.SIGINT:  # as Typer reports it
        raise KeyboardInterrupt
    return status or 0


def _status(error: Exception) -> int:
    from pinfold.common.files import DISK_FAULTS

    if isinstance(error, OSError):
        return _REFUSED if error.errno in DISK_FAULTS else _BAD_INPUT
    is_refusal = isinstance(error, PinfoldError) and not isinstance(error, InputError)
    return _REFUSED if is_refusal else _BAD_INPUT


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = str(error.filename or "")
        shown = name if len(name) < 300 else f"{name[:140]}...{name[-140:]}"
        return f"{shown}: {error.strerror}" if name else error.strerror
    return str(getattr(error, "format_message", error.__str__)())
