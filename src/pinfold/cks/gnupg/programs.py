"""Running GnuPG's programs on one home folder."""

import os
import subprocess
import time
from os.path import expanduser
from pathlib import Path
from urllib.parse import unquote_to_bytes

from pinfold.errors import InputError, Refused

_SECONDS = 300
_SECONDS_TO_END = 2  # under systemd, the sockets stay


class GnuPG:
    def __init__(self, home: Path | None) -> None:
        """With no `home`, the one that gpg would use."""
        self.home = Path(expanduser(home or _listed_folder([], "homedir"))).absolute()

    def gpg(self, *arguments: str, typed: str = "") -> str:
        """It never prompts."""
        quiet = "--batch", "--no-tty", "--pinentry-mode", "error"
        done = _run(["gpg", *self._at_home(), *quiet, *arguments], typed)
        return done.decode(errors="replace")

    def agent(self, *commands: str) -> list[bytes]:
        """The lines of gpg-agent's answers. It is started if need be."""
        try:
            lines = _run(["gpg-connect-agent", *self._at_home(), *commands, "/bye"]).splitlines()
        except Refused:
            if ":" not in str(sockets := self.socket_folder()):
                raise
            raise InputError(f"GnuPG cannot use {sockets}, since its path has a colon") from None
        for line in lines:
            if line.startswith(b"ERR "):
                raise Refused(
                    f"gpg-agent failed: {line.split(b' ', 2)[-1].decode(errors='replace')}"
                )
        if not lines:
            raise Refused(f"gpg-agent does not start; check {self.home / 'gpg-agent.conf'}")
        return lines

    def stop_agent(self) -> None:
        """It removes its sockets as it ends, which must not happen to those of the next one."""
        _run(["gpgconf", *self._at_home(), "--kill", "gpg-agent"])
        sockets, deadline = self.socket_folder(), time.monotonic() + _SECONDS_TO_END
        while any(sockets.glob("S.gpg-agent*")) and time.monotonic() < deadline:
            time.sleep(0.01)

    def socket_folder(self) -> Path:
        return _listed_folder(self._at_home(), "socketdir")

    def version(self) -> str:
        return _run(["gpgconf", "--version"]).partition(b"\n")[0].split()[-1].decode()

    def _at_home(self) -> list[str]:
        return ["--homedir", str(self.home)]


def _listed_folder(options: list[str], name: str) -> Path:
    lines = _run(["gpgconf", *options, "--list-dirs"]).splitlines()
    folders = dict(line.split(b":", 1) for line in lines)
    return Path(os.fsdecode(unquote_to_bytes(folders[name.encode()])))


def _run(command: list[str], typed: str = "") -> bytes:
    try:
        done = subprocess.run(
            command, input=typed.encode(), capture_output=True, timeout=_SECONDS, check=False
        )
    except FileNotFoundError:
        raise InputError(f"{command[0]} is not on the PATH; install GnuPG 2.2 or later") from None
    except subprocess.TimeoutExpired:
        raise Refused(f"{command[0]} did not finish in {_SECONDS} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines() or ["it gave no reason"]
        raise Refused(f"{command[0]} failed: {said[-1].removeprefix(f'{command[0]}: ')}")
    return done.stdout
