"""Commands in processes that have Pinfold loaded already, which is most of a command's time."""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

_SERVER = Path(__file__).with_name("fork_server.py")
_ENVIRONMENT = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as yet unchanged by any test
_STARTING = threading.Lock()


def run(arguments, typed, cwd):
    """As `subprocess.run` would, with this process's environment."""
    order = json.dumps([arguments, os.path.abspath(cwd or "."), dict(os.environ)]).encode()
    with ExitStack() as ours:
        with ExitStack() as theirs, _STARTING:
            status, out, errors = (_pipe(ours, theirs) for _ in range(3))
            given = [theirs.enter_context(_holding(each)) for each in (order, typed)]
            files = status[1], *given, out[1], errors[1]
            socket.send_fds(_line(), [b"!"], [each.fileno() for each in files])
        with ThreadPoolExecutor(1) as pool:
            said = pool.submit(errors[0].read)
            printed = out[0].read()
        return subprocess.CompletedProcess(arguments, int(status[0].read()), printed, said.result())


@cache
def _line():
    ours, theirs = socket.socketpair()
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", _SERVER, str(theirs.fileno())],
            env=_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    atexit.register(server.wait)
    atexit.register(server.kill)
    atexit.register(ours.close)
    return ours


def _pipe(reader, writer):
    read, write = os.pipe()
    return reader.enter_context(open(read, "rb")), writer.enter_context(open(write, "wb"))


def _holding(data):
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(data)
    file.seek(0)
    return file
