"""Test builds of the C firmware."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

from pinfold.hardware.controls import Controls
from pinfold.hardware.pseudo_terminal import open_pty
from pinfold.safetypin.hsm.state import PROGRESS_RECORD, RECORD
from pinfold_backends.firmware import QemuBackend
from pinfold_backends.firmware.build import build, make, missing_for, sources
from pinfold_backends.firmware.instance import Instance
from support import needs

NAMES = (RECORD, PROGRESS_RECORD)


def built(target):
    hint = QemuBackend.missing() if target.startswith("qemu") else missing_for(target)
    needs(not hint, f"a tool ({hint})")
    return build(target)


@contextmanager
def on_a_port(image, flash):
    device, host = open_pty()
    with subprocess.Popen([image, flash], stdin=device, stdout=device) as process:
        try:
            yield os.ttyname(host)
        finally:
            process.kill()
            os.close(device)
            os.close(host)


class Controlled(Instance, Controls):
    """Its records go by the names that they have in the Python HSM's anchor."""

    def __init__(self, image, flash):
        Instance.__init__(self, image, flash)
        Controls.__init__(self, self.exchange)

    def dump(self):
        return {name: value for name, value in zip(NAMES, super().dump(), strict=True) if value}

    def load(self, records):
        super().load([records.get(name, b"") for name in NAMES])


def with_bug(folder, file, right, wrong, target="host-test"):
    """A build of a copy of the sources, with one change in `core`. The cache is left as it was."""
    sound, out = built(target), folder / "build"
    copy = shutil.copytree(sources(), folder / "firmware_shim")
    out.mkdir()
    shutil.copy(sound.with_name("p256_table.c"), out)
    if target == "host-test":
        shutil.copytree(sound.with_name("parts"), out / "parts", copy_function=shutil.copy)
    changed = copy / "core" / file
    text = changed.read_text()
    assert text.count(right) == 1
    changed.write_text(text.replace(right, wrong))
    os.utime(changed, (time.time() + 1,) * 2)  # newer than its object, however coarse the clock
    make(target, copy, out, sound.parents[1])
    return out / sound.name
