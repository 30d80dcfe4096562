"""A clean environment outside the checkout, and commands in it, each with a home of its own."""

import logging
import os
import pwd
import shutil
import subprocess
from pathlib import Path

_PASSED = "SSL_CERT_", "PINFOLD_BEARSSL", "PINFOLD_BLST"  # besides proxies


class Failure(Exception):
    pass


def expect(holds, complaint):
    if not holds:
        raise Failure(complaint)


def cpu_seconds():
    """Of the commands that have finished."""
    times = os.times()
    return times.children_user + times.children_system


class Installation:
    """The caller installs. With `user`, that user runs the commands, and can write only at home."""

    def __init__(self, folder, python, user=None):
        self.home, self.bin = folder / "home", folder / "venv/bin"
        self.home.mkdir(parents=True)
        self._prefix, path = [], os.environ["PATH"]
        self.environment = {"HOME": str(self.home), "TMPDIR": str(self.home), "LANG": "C.UTF-8"}
        if user:
            account, path = pwd.getpwnam(user), os.defpath
            os.chown(self.home, account.pw_uid, account.pw_gid)
            ids = f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"
            self._prefix = ["setpriv", *ids]
        else:  # cargo fetches a library for the firmware
            for name, usual in (("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")):
                self.environment[name] = os.environ.get(name, str(Path.home() / usual))
        self.environment["PATH"] = f"{self.bin}{os.pathsep}{path}"
        self.environment |= {name: value for name, value in os.environ.items() if _is_passed(name)}
        _finish([python, "-m", "venv", self.bin.parent])

    def install(self, *requirements):
        # One who cannot write there would compile each module at each import.
        options = ["--quiet", "--compile" if self._prefix else "--no-compile"]
        _finish([self.bin / "pip", "install", *options, *requirements], cwd=self.home)
        self.run("pip", "check")
        if self._prefix:
            self.run("test", "!", "-w", next(self.bin.parent.glob("lib/*/site-packages")))

    def describe(self):
        return self.run("sh", "-c", "echo $(python --version), as $(id -un)").stdout.strip()

    def receive(self, folder, place):
        """Copies a folder into the home, as the user's own."""
        shutil.copytree(folder, place)
        owner = self.home.stat()
        _finish(["chown", "-R", f"{owner.st_uid}:{owner.st_gid}", self.home])
        return place

    def run(self, *command, typed="", status=0, **variables):
        where = {"cwd": self.home, "env": self.environment | variables}
        return _finish([*self._prefix, *command], status, input=typed, **where)

    def pinfold(self, line, **options):
        return self.run(self.bin / "pinfold", *line.split(), **options)


def _is_passed(name):
    return name.lower().endswith("_proxy") or name.startswith(_PASSED)


def _finish(command, status=0, **options):
    start = cpu_seconds()
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    said = (done.stdout[-2000:] + done.stderr[-4000:]).strip()
    shown = " ".join(map(str, command))
    logging.info("%6.1f s  %s", cpu_seconds() - start, " ".join(shown.split())[-90:])
    expect(done.returncode == status, f"`{shown}` exited with {done.returncode}:\n{said}")
    expect("Traceback" not in done.stderr, f"`{shown}` printed a traceback:\n{said}")
    return done
