"""Ctrl-C, SIGTERM and a hang-up all unwind a command, so that it tidies up after itself."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_TIDYING_SECONDS = 2  # in which another signal is ignored
_AGAIN_SECONDS = 0.01

_arrivals: list[tuple[int, float]] = []


def arrived() -> int | None:
    """The signal that interrupted the command."""
    return _arrivals[0][0] if _arrivals else None


@contextmanager
def unwinding() -> Iterator[None]:
    """A signal raises KeyboardInterrupt, whatever a library makes of it.

    After the block there is nothing to interrupt, and Ctrl-C is ignored.
    """
    heeded = [each for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN]  # see nohup
    for each in heeded:
        signal.signal(each, _interrupt)
    sys.unraisablehook = _interrupt_again
    try:
        yield
    except BaseException:
        if _arrivals:
            raise KeyboardInterrupt from None
        raise
    finally:
        for each in heeded:
            signal.signal(each, signal.SIG_IGN if each == signal.SIGINT else signal.SIG_DFL)


@contextmanager
def awaited() -> Iterator[None]:
    """After the block, waits for a signal, which is how a server is meant to stop."""
    stops: list[int] = []
    for each in _SIGNALS:
        if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN:
            signal.signal(each, lambda number, _: stops.append(number))
    yield
    while not stops:
        time.sleep(0.1)


def _interrupt(number: int, _: object) -> None:
    if not _arrivals or time.monotonic() > _arrivals[-1][1] + _TIDYING_SECONDS:
        _arrivals.append((number, time.monotonic()))
        raise KeyboardInterrupt


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a finaliser, or in a call from C."""
    if not _arrivals:
        sys.__unraisablehook__(lost)
    elif isinstance(lost.exc_value, KeyboardInterrupt):
        again = threading.Timer(_AGAIN_SECONDS, os.kill, [os.getpid(), _arrivals.pop()[0]])
        again.daemon = True
        again.start()
