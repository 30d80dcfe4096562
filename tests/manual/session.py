"""A reader at a terminal, in an empty folder, with a home of their own."""

import os
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import matplotlib

from pinfold.hardware.registry import missing_for
from pinfold.holepunch.fuse import mounts
from pinfold_backends.firmware.libraries import cache
from support import ROOT, needs
from support.firmware import built

PORT = re.compile(r"(?:(?<=--port )|(?<=127\.0\.0\.1:)|(?<=localhost:))[1-9]\d+")
_PATIENCE = 600  # seconds for one step
_READY = re.compile(r"Ctrl-C stops|Mounted |an emulated key")
_KEPT = "LANG", "LC_ALL", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "PINFOLD_BEARSSL", "PINFOLD_BLST"
_PINENTRY = """#!/bin/sh
echo OK
while read -r command rest; do
    [ "$command" = GETPIN ] && echo "D $(head -n 1 "$(dirname "$0")/typed")"
    echo OK
    [ "$command" = BYE ] && exit
done
"""


def _program(name, package):
    return lambda _: needs(shutil.which(name), package)


def _checkout(session):
    needs(Path(sys.prefix, "bin/activate").exists(), "a virtual environment")
    (session.folder / ".venv").symlink_to(sys.prefix)
    shutil.copytree(ROOT / "docs", session.folder / "docs")
    for name in ("tests", "pyproject.toml"):
        (session.folder / name).symlink_to(ROOT / name)


NEEDS = {
    "checkout": _checkout,
    "firmware": lambda _: built("host"),
    "firmware-test": lambda _: built("host-test"),
    "fuse3": lambda _: needs(not mounts.lacking(), "fuse3"),
    "softhsm2": lambda _: needs(not missing_for("pkcs11"), "softhsm2"),
    "swtpm": lambda _: needs(not missing_for("swtpm"), "swtpm"),
    "gnupg": _program("gpg", "gnupg"),
    "openssl": _program("openssl", "openssl"),
}


class Session:
    """One shell takes all the commands, so variables last from block to block."""

    def __init__(self, root, shell):
        self.folder, self._root, self._shell = root / "work", root, shell
        self._running, self._ports, self._met, self._steps = [], {}, set(), 0

    def follow(self, block):
        for name in filter(None, block.marks.get("needs", "").split(",")):
            if name not in self._met:
                self._met.add(name)
                NEEDS[name](self)
        if "file" in block.marks:
            (self.folder / block.marks["file"]).write_text(block.code, "utf-8")
        for step in block.steps if block.runs else ():
            code = PORT.sub(lambda port: self._free(port[0]), step.code)
            if block.language == "python":
                (self.folder / "example.py").write_text(code, "utf-8")
                code = "python example.py"
            self._take(step, code, f"line {block.line}: {step.code}")

    def stop_what_runs(self):
        """Each must end well, whether it is stopped here or was by a command."""
        while self._running:
            pid, where, log = self._running.pop()
            status = self._ask(f"kill {pid} 2> /dev/null; wait {pid}; echo $?")
            assert status == "0", f"{where}\n{_read(log)}"

    def _take(self, step, code, where):
        self._steps += 1
        typed, log = self._root / "typed", self._root / f"step{self._steps}.log"
        typed.unlink(missing_ok=True)
        typed.write_text("".join(f"{line}\n" for line in step.typed), "utf-8")
        log.touch()
        files = f"< {shlex.quote(str(typed))} &> {shlex.quote(str(log))}"
        if step.keeps_running:
            pid = self._ask(f"{{ exec {code}\n}} {files} & echo $!")
            self._running.append((pid, where, log))
            deadline = time.monotonic() + _PATIENCE
            while not _READY.search(_read(log)):
                alive = self._ask(f"kill -0 {pid} 2> /dev/null; echo $?") == "0"
                assert alive, f"{where}\n{_read(log)}"
                assert time.monotonic() < deadline, f"{where}\n{_read(log)}"
                time.sleep(0.1)
        else:
            status = self._ask(f"{{ {code}\n}} {files}; echo $?")
            assert status in (("1", "2") if step.fails else ("0",)), f"{where}\n{_read(log)}"
        for text in step.prints + step.fails:
            assert text in _read(log), f"{where}\n{_read(log)}"

    def _ask(self, line):
        print(line, file=self._shell.stdin, flush=True)
        assert select.select([self._shell.stdout], [], [], _PATIENCE)[0], f"no end to {line}"
        return self._shell.stdout.readline().strip()

    def _free(self, port):
        """Someone else may be serving at the port that the page names."""
        while port not in self._ports:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                if (free := str(probe.getsockname()[1])) not in self._ports.values():
                    self._ports[port] = free
        return self._ports[port]


def _read(log):
    return log.read_text("utf-8", "replace")


def _environment(root):
    """Only the caches of builds and fonts are shared with whoever runs the tests."""
    return {name: os.environ[name] for name in _KEPT if name in os.environ} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(root / "home"),
        "TMPDIR": str(root / "tmp"),
        "GNUPGHOME": str(root / "gnupg"),  # ~/.gnupg would share the socket of the real agent
        "MPLCONFIGDIR": matplotlib.get_cachedir(),
        "PINFOLD_FIRMWARE_CACHE": str(cache()),
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": str(root / "site"),
        "PIP_TARGET": str(root / "site"),
        "PIP_NO_INDEX": "1",
        "PIP_NO_DEPS": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # which pip reads as the flag being given
    }


def _set_up_gnupg(root):
    """It stays off the network, and its pinentry answers with what the step types."""
    (root / "pinentry").write_text(_PINENTRY)
    (root / "pinentry").chmod(0o700)
    (root / "gnupg/gpg.conf").write_text("disable-dirmngr\nno-tty\n")
    (root / "gnupg/gpg-agent.conf").write_text(f"pinentry-program {root / 'pinentry'}\n")


def _clear(root, shell, environment):
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)
    if shutil.which("gpgconf"):
        for order in (["--kill", "all"], ["--remove-socketdir"]):
            subprocess.run(["gpgconf", *order], env=environment, capture_output=True, check=False)
    for name in os.listdir(root / "work") if not mounts.lacking() else ():
        if mounts.find(root / "work" / name):
            mounts.detach(root / "work" / name, even_if_busy=True)


@contextmanager
def session_in(root):
    needs(shutil.which("bash"), "bash")
    for name in ("work", "home", "tmp", "gnupg"):
        (root / name).mkdir(0o700)
    _set_up_gnupg(root)
    environment = _environment(root)
    with ExitStack() as stack:
        shell = subprocess.Popen(
            ["bash", "--norc", "-o", "pipefail"],
            cwd=root / "work",
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
        )
        stack.enter_context(shell)
        stack.callback(_clear, root, shell, environment)
        session = Session(root, shell)
        stack.callback(session.stop_what_runs)
        yield session
