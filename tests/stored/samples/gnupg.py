"""A GnuPG home that `gpg-setup` has joined to a key store, and a message that it encrypted."""

import io
import shutil
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from pinfold.cks import Store
from pinfold.cks.gnupg import card
from stored.sample import Sample, put_back
from support.gnupg import COMMAND, PASSWORD, UID, Home


@contextmanager
def _home(folder):
    try:
        yield (home := Home(folder / "gnupg", None))
    finally:
        home.stop()
        home.run("gpgconf", "--remove-socketdir", ok=None)


def make(folder):
    with Store.create(folder / "store", folder / "anchor") as store:
        store.create_user("alice", PASSWORD, "reset")
    (folder / "gnupg").mkdir(mode=0o700)
    (settings := folder / "gnupg/gpg.conf").write_text(
        f"faked-system-time {time.time() + 60:.0f}\n"
    )
    typed = io.TextIOWrapper(io.BytesIO(f"{PASSWORD}\n".encode()))
    with _home(folder) as home:
        options = ["--user", "alice", "--uid", UID, "--homedir", str(home.path)]
        with (
            mock.patch.object(sys, "stdin", typed),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            COMMAND.main(["gpg-setup", str(folder / "store"), *options], standalone_mode=False)
        (folder / "message.gpg").write_bytes(home.encrypt(b"a secret"))
    settings.unlink()


def look(folder):
    return {"card": card.load(folder / "gnupg/pinfold-cks")}


@pytest.mark.slow
def gpg_needs_no_new_setup(folder):
    ours = "pinfold-cks/card.json", "pinfold-cks/scdaemon", "gpg-agent.conf"
    put_back(folder, "store/cks.json", *(f"gnupg/{name}" for name in ours))
    with _home(folder) as home:
        assert home.gpg("--decrypt", folder / "message.gpg").stdout == b"a secret"
        assert home.verifies(home.gpg("--sign", data=b"a letter").stdout)


def _missing():
    programs = "gpg", "gpgv", "gpg-agent", "gpg-connect-agent"
    return next((name for name in programs if not shutil.which(name)), None)


SAMPLES = (Sample("cks-gnupg", make, look, (gpg_needs_no_new_setup,), _missing),)
