"""Other people's tests of a file system, and a real build. `make conformance` runs them."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from holepunch.mounts import answer, shell, site_in
from support import ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("PINFOLD_CONFORMANCE"), reason="`make conformance` runs these"
)

FSX = """
flen = 4194304
[weights]
close_open = 1
fsync = 0.2
fdatasync = 0.2
invalidate = 1
posix_fadvise = 1
sendfile = 1
copy_file_range = 1
"""
PJDFSTEST = """
[features]
posix_fallocate = {}
rename_ctime = {}
utime_now = {}
utimensat = {}
[settings]
naptime = 0.02
allow_remount = false
[dummy_auth]
entries = [["nobody", "nogroup"], ["daemon", "daemon"], ["bin", "bin"]]
"""


@pytest.fixture
def site():
    """Where other users can reach it, unlike pytest's own folders."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with site_in(Path(folder), anchor="swtpm", batch_seconds=5) as site:
            yield site


def test_fsx(site, tmp_path):
    (tmp_path / "fsx.toml").write_text(FSX)
    with site.mounted():
        assert "A-OK" in shell(f"fsx -N 100000 -S 1 -f fsx.toml '{site.point}/file'", tmp_path)
        assert answer("fsck", site.point)["clean"]


def test_pjdfstest(site, tmp_path):
    (tmp_path / "pjdfstest.toml").write_text(PJDFSTEST)
    with site.mounted():
        summary = shell(f"pjdfstest -c pjdfstest.toml -p '{site.point}'", tmp_path)
        assert re.search(r" 0 failed, \d+ skipped, 3\d\d passed", summary)
        assert answer("fsck", site.point)["clean"]


def test_this_repository_is_cloned_built_and_deleted_across_a_kill(site):
    with site.mounted() as process:
        shell(f"git clone -q '{ROOT}' clone; python3 -m venv clone/.venv; sync .", site.point)
        install = "clone/.venv/bin/python -m pip install --requirement clone/requirements.txt"
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(install.split(), cwd=site.point, **quiet) as pip:
            while answer("status", site.point)["files"] < 5000:
                assert pip.poll() is None
            process.kill()
            process.wait()
            pip.kill()
    with site.mounted():
        assert answer("fsck", site.point)["clean"]
        build = "cd clone; git fsck; rm -r .venv; make install; .venv/bin/pinfold --version"
        assert "pinfold " in shell(build, site.point)
        shell("rm -rf clone", site.point)
        assert answer("sync", site.point)["used_bytes"] == 0
        assert answer("fsck", site.point)["clean"]
