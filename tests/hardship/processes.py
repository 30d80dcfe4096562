"""Commands in forks of this process, which has loaded what they need, with a fault at any step.

A step is the use of a file, a sync, or the start of a program, so a run does not depend on timing.
"""

import ctypes
import logging
import mmap
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
import warnings
from dataclasses import dataclass

import psutil

from pinfold.cli.main import main

_FILE_EVENTS = {"open", "os.mkdir", "os.rename", "os.remove", "os.chmod", "sqlite3.connect"}
_SET_CHILD_SUBREAPER = 36
_PATIENCE, _LINGER = 300, 10  # seconds


@dataclass
class Done:
    status: int
    out: str
    said: str
    steps: int
    seconds: float  # of its own computing


def interrupt():
    """As a terminal does."""
    os.killpg(0, signal.SIGINT)


class Fork:
    """`job` runs in a session of its own, with `root` as its folder and its home."""

    def __init__(self, root, job, typed="", *, stdout=None, fault=None, at=None):
        """`fault` is called before the step `at`, or after `at` seconds if that is a float."""
        self._streams = [tempfile.TemporaryFile() for _ in range(3)]  # noqa: SIM115
        self._streams[0].write(typed.encode())
        self._streams[0].seek(0)
        self._steps = memoryview(mmap.mmap(-1, 8)).cast("q")
        self._ended = None
        with warnings.catch_warnings(action="ignore"):  # of the test runner's idle threads
            self.pid = os.fork()
        if not self.pid:
            status = 70
            try:
                self._settle(root, stdout)
                self._watch(str(root), fault, at)
                job()
                status = 0
            except SystemExit as end:
                status = end.code or 0
            except BaseException:
                traceback.print_exc()
            finally:
                _leave(status)

    def _settle(self, root, stdout):
        os.setsid()
        os.chdir(root)
        tempfile.tempdir = os.environ["TMPDIR"] = str(root / "tmp")
        os.environ.update(XDG_DATA_HOME=str(root / "data"), XDG_CONFIG_HOME=str(root / "config"))
        for number, stream in enumerate(self._streams):
            os.dup2((stdout if number == 1 and stdout else stream).fileno(), number)
        sys.stdin, sys.stdout, sys.stderr = (
            os.fdopen(number, mode, closefd=False) for number, mode in enumerate("rww")
        )
        if stdout is False:
            os.close(1)
            sys.stdout = None
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.unraisablehook, threading.excepthook = sys.__unraisablehook__, threading.__excepthook__
        logging.root.handlers, logging.getLogger("pinfold").handlers = [], []
        warnings.resetwarnings()
        for kind in (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning):
            warnings.simplefilter("ignore", kind)

    def _watch(self, root, fault, at):
        busy, fsync = threading.Lock(), os.fsync

        def step(event, details):
            if event in _FILE_EVENTS and not isinstance(details[0], int):
                path = os.fsdecode(details[0])
                event = "step" if path.startswith(root) or not os.path.isabs(path) else ""
            if event in ("step", "subprocess.Popen") and busy.acquire(blocking=False):
                try:
                    self._steps[0] += 1
                    if self._steps[0] == at:
                        fault()
                finally:
                    busy.release()

        sys.addaudithook(step)
        os.fsync = lambda file: step("step", ()) or fsync(file)
        if isinstance(at, float):
            signal.signal(signal.SIGVTALRM, lambda *_: fault())
            signal.setitimer(signal.ITIMER_VIRTUAL, at)

    def read(self, number):
        return os.pread(self._streams[number].fileno(), 2**24, 0).decode(errors="replace")

    def wait_for(self, words=None):
        """Returns whether it has said them. It has ended otherwise."""
        deadline = time.monotonic() + _PATIENCE
        while not self._ended:
            if words and words in self.read(2):
                return True
            if (found := os.wait4(self.pid, os.WNOHANG))[0]:
                self._ended = found
            elif time.monotonic() > deadline:
                os.killpg(self.pid, signal.SIGKILL)
            time.sleep(0.01)
        return False

    def finish(self, ready=None):
        """A server gets Ctrl-C once it says that it is `ready`."""
        if self.wait_for(ready):
            os.killpg(self.pid, signal.SIGINT)
            self.wait_for()
        _, status, usage = self._ended
        status = os.waitstatus_to_exitcode(status)
        done = Done(status, self.read(1), self.read(2), self._steps[0], usage.ru_utime)
        for stream in self._streams:
            stream.close()
        return done


def _leave(status):
    """As Python does, but without the test runner's exit handlers."""
    try:
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join(1)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
    finally:
        os._exit(status)


def command(words):
    def job():
        sys.argv = ["pinfold", *words]
        main()

    return job


class Orphans:
    """In the block, this process adopts whatever its descendants leave running."""

    def __enter__(self):
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._others = _children()
        return self

    def __exit__(self, *_):
        _, left = psutil.wait_procs(_children() - self._others, _LINGER)
        names = [each.cmdline() for each in left]
        for each in left:
            each.kill()
        psutil.wait_procs(left)
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
        assert not names, "these were left running"


def _children():
    return set(psutil.Process().children())
