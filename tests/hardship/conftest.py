import sys

import pytest

from hardship.disks import mounted

collect_ignore_glob = [] if sys.platform == "linux" else ["*"]


@pytest.fixture(scope="module")
def disk(tmp_path_factory):
    with mounted(tmp_path_factory.mktemp("d")) as disk:
        yield disk


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return tmp_path_factory.mktemp("worlds")


@pytest.fixture(scope="module")
def full_file(tmp_path_factory):
    with mounted(tmp_path_factory.mktemp("full")) as disk, (disk.root / "out").open("wb") as file:
        disk.fill()
        yield file
