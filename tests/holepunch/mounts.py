"""Real mounts, each made by the command in a process of its own."""

import json
import subprocess
import sys
from contextlib import contextmanager

from holepunch.stores import PASSWORD, create
from pinfold.holepunch.fuse import mounts
from support import needs, pinfold


def holepunch(*arguments, typed=None):
    return pinfold("holepunch", *arguments, pin=typed)


def answer(*arguments, typed=None):
    done = holepunch(*arguments, "--json", typed=typed)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def shell(script, folder):
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


class Site:
    """A store, its anchor and its mountpoint."""

    def __init__(self, folder, **settings):
        needs(not mounts.lacking(), "FUSE")
        self.store, self.point = folder / "store", folder / "mount, here"
        self.point.mkdir(parents=True)
        create(folder, **settings).close()

    @contextmanager
    def mounted(self, *options, password=PASSWORD):
        """Gives the process. If that is still there at the end, it must stop cleanly."""
        command = [sys.executable, "-m", "pinfold", "holepunch", "mount", *options]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([*command, self.store, self.point], **pipes) as process:
            try:
                print(password, file=process.stdin, flush=True)
                while not (line := process.stderr.readline()).startswith("Mounted"):
                    assert line.startswith("cleared"), line
                yield process
                if process.poll() is None:
                    process.terminate()
                    assert process.wait() == 0, process.stderr.read()
                    assert not self.point.is_mount()
            finally:
                process.kill()

    def clear(self):
        if mounts.find(self.point):
            mounts.detach(self.point, even_if_busy=True)


@contextmanager
def site_in(folder, **settings):
    site = Site(folder, **settings)
    try:
        yield site
    finally:
        site.clear()
