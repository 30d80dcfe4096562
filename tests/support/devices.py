"""Emulated devices, set up for a test."""

import os
import subprocess
import tty
from contextlib import contextmanager, suppress
from pathlib import Path

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.features import Key
from pinfold.hardware.registry import missing_for
from support import needs


def needs_backend(name):
    package = {"tpm": "swtpm", "swtpm": "swtpm", "pkcs11": "softhsm2"}.get(name)
    needs(not missing_for("swtpm" if name == "tpm" else name), package)


def anchor_of(backend, index=0):
    return backend.connect(index, lambda anchor: anchor)


def resident_keys(anchor):
    """The public keys that it has now."""
    found = set()
    for key in (Key.SIGNING, Key.AGREEMENT):
        with suppress(DeviceUnavailable):
            found.add(anchor.public_key(key))
    return found


@contextmanager
def pty():
    """The far end's descriptor, and the path of a character device that leads to it."""
    far, near = os.openpty()
    try:
        tty.setraw(near)
        yield far, Path(os.ttyname(near))
    finally:
        os.close(far)
        os.close(near)


@contextmanager
def tpm_on_a_pty(folder):
    """The path of a character device with a TPM behind it."""
    needs_backend("swtpm")
    (state := folder / "chip").mkdir(exist_ok=True)
    options = ["--tpm2", "--tpmstate", "dir=.", "--flags", "not-need-init,startup-clear"]
    with pty() as (far, path):
        command = ["swtpm", "chardev", "--fd", str(far), *options]
        with subprocess.Popen(command, cwd=state, pass_fds=[far]) as process:
            try:
                yield path
            finally:
                process.kill()
