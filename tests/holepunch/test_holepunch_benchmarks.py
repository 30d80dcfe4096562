"""The benchmarks run, at sizes that say nothing of speed."""

from shutil import which

import pytest

from pinfold.bench import holepunch
from pinfold.holepunch.fuse import mounts
from support import needs


@pytest.mark.slow
def test_each_target_has_its_baseline():
    needs(not mounts.lacking() and which("gocryptfs"), "FUSE or gocryptfs")
    figures = [*holepunch.beside_gocryptfs(2, 20, 1), *holepunch.random_deletion(200, 1)]
    assert sum(figure.what.startswith("baseline") for figure in figures) == 6
    assert sum(figure.met is not None for figure in figures) == 6


@pytest.mark.slow
def test_key_memory_is_within_the_papers_bound():
    needs(not mounts.lacking(), "FUSE")
    figures = list(holepunch.growth((200, 600), sample=50, rounds=1))
    assert [figure.met for figure in figures if "bound" in figure.what] == [True, True]
    judged = [f.what.split(":")[0] for f in figures if "the first" in f.what and f.met is not None]
    assert judged == ["stat", "read", "delete", "create"]
