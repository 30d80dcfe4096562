"""A small file system of a test's own, which can fill up or become read-only."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from pinfold.common.files import remove_tree

_SIZE = 2**28


def _mount(*arguments):
    return subprocess.run(["mount", *map(str, arguments)], capture_output=True, check=False)


@contextmanager
def mounted(root):
    if not shutil.which("mount") or _mount("-t", "tmpfs", f"-osize={_SIZE}", "x", root).returncode:
        pytest.skip("mounting a tmpfs needs root")
    try:
        yield Disk(root)
    finally:
        subprocess.run(["umount", "--lazy", root], check=True)


class Disk:
    def __init__(self, root):
        self.root, self.temporary = root, root / "tmp"
        self.clear()

    def clear(self):
        self.relieve()
        for path in self.root.iterdir():
            remove_tree(path)
        (self.root / "ballast").write_text("A tmpfs of size 0 has no limit.")
        self.temporary.mkdir()

    def save(self, copy):
        subprocess.run(["cp", "-aT", self.root, copy], check=True)

    def restore(self, copy):
        self.clear()
        subprocess.run(["cp", "-aT", copy, self.root], check=True)

    def fill(self):
        """It shrinks to what it holds. That fails if it has grown meanwhile."""
        while _mount(f"-oremount,size={shutil.disk_usage(self.root).used}", self.root).returncode:
            assert os.path.ismount(self.root)

    def relieve(self):
        if shutil.disk_usage(self.root).total < _SIZE:
            _mount(f"-oremount,size={_SIZE}", self.root).check_returncode()

    @contextmanager
    def read_only(self):
        _mount("--bind", "-oro", self.root, self.root).check_returncode()
        try:
            yield
        finally:
            subprocess.run(["umount", "--lazy", self.root], check=True)
