"""GnuPG homes of their own, and users of a key store."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

from typer.main import get_command

from pinfold.cks.gnupg.programs import GnuPG
from pinfold.cli.cks import app

PASSWORD = "pass wörd+%41"
UID = "Alice Ünal <alice@example.org>"
COMMAND = get_command(app)


class Home:
    def __init__(self, path, capsys):
        self.path, self.folder, self._capsys = path, path / "pinfold-cks", capsys
        self.conf = path / "gpg-agent.conf"

    def pinfold(self, *arguments, typed=PASSWORD):
        """In this process, which is quicker. Returns the command's JSON."""
        arguments = [*map(str, arguments), "--homedir", str(self.path), "--json"]
        self._capsys.readouterr()
        with mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"{typed}\n".encode()))):
            COMMAND.main(arguments, standalone_mode=False)
        return json.loads(self._capsys.readouterr().out)

    def setup(self, store, user, *options, typed=PASSWORD):
        return self.pinfold("gpg-setup", store, "--user", user, *options, typed=typed)["slots"]

    def run(self, *command, data=b"", ok=True, **variables):
        env = os.environ | {"GNUPGHOME": str(self.path), "LC_ALL": "C.UTF-8"} | variables
        done = subprocess.run(
            list(map(str, command)), input=data, env=env, capture_output=True, timeout=120
        )
        done.stderr = done.stderr.decode(errors="replace")
        assert ok is None or (done.returncode == 0) == ok, done.stderr
        return done

    def gpg(self, *arguments, password=PASSWORD, **more):
        """With no `password`, a prompt is an error."""
        mode = ["error"] if password is None else ["loopback", "--passphrase", password]
        offline = "--trust-model", "always", "--disable-dirmngr"
        return self.run("gpg", "--batch", *offline, "--pinentry-mode", *mode, *arguments, **more)

    def encrypt(self, text, recipient="alice@example.org"):
        return self.gpg("--encrypt", "--recipient", recipient, data=text).stdout

    def verifies(self, signed):
        (keyring := self.path / "exported.gpg").write_bytes(self.gpg("--export").stdout)
        return "Good signature" in self.run("gpgv", "--keyring", keyring, data=signed).stderr

    def converse(self, arguments, answers):
        """Drives gpg's menus. Each prompt's name has a list of answers, or one for every time."""
        command = ["gpg", "--homedir", self.path, "--no-tty", "--expert", "--command-fd", "0"]
        command += ["--status-fd", "1", "--pinentry-mode", "loopback", *arguments]
        answers, statuses = {"passphrase.enter": PASSWORD} | answers, []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        with subprocess.Popen(command, **pipes) as gpg:
            try:
                for line in gpg.stdout:
                    statuses.append(line := line.removeprefix("[GNUPG:] ").strip())
                    if line.startswith("GET_"):
                        answer = answers[line.split()[1]]
                        answer = answer.pop(0) if isinstance(answer, list) else answer
                        print(answer, file=gpg.stdin, flush=True)
            finally:
                gpg.kill()
        return "\n".join(statuses)

    def use_pinentry(self, *answers):
        """It gives these answers in turn, and then cancels. Returns the file of its prompts."""
        (self.path / "answers").write_text("".join(f"{each}\n" for each in answers), "utf-8")
        (script := self.path / "pinentry").write_text(_PINENTRY)
        script.chmod(0o700)
        with self.conf.open("a") as conf:
            conf.write(f"pinentry-program {script}\n")
        self.stop()
        return self.path / "prompts"

    def agent(self, *commands):
        return self.run("gpg-connect-agent", *commands, "/bye").stdout.decode()

    @contextmanager
    def busy(self):
        """Another program has the agent's first connection to the daemon meanwhile."""
        with socket.socket(socket.AF_UNIX) as other, other.makefile("rb") as answers:
            other.settimeout(60)
            other.connect(self.socket("agent-socket"))
            other.sendall(b"SCD NOP\n")
            assert [answers.readline()[:2] for _ in range(2)] == [b"OK", b"OK"]
            yield

    def socket(self, name):
        return self.run("gpgconf", "--list-dirs", name).stdout.decode().strip()

    def last_error(self):
        return (self.folder / "errors.log").read_text("utf-8").splitlines()[-1]

    def stop(self):
        GnuPG(self.path).stop_agent()

    def remove(self):
        if self.path.is_dir():
            self.conf.unlink(missing_ok=True)  # gpgconf stops no agent whose settings are broken
            self.stop()
            self.run("gpgconf", "--remove-socketdir", ok=None)
            shutil.rmtree(self.path, ignore_errors=True)


_PINENTRY = """#!/bin/sh
cd "$(dirname "$0")"
echo OK
while read -r command rest; do
    case $command in
    SETDESC) printf '%s\\n' "$rest" >> prompts ;;
    GETPIN)
        answer=$(sed -n "$(($(wc -l < prompts)))p" answers | sed 's/%/%25/g')
        [ -z "$answer" ] && echo "ERR 83886179 Operation cancelled" && continue
        printf 'D %s\\n' "$answer" ;;
    BYE) echo OK; exit ;;
    esac
    echo OK
done
"""
