"""A real process dies before each durable step in turn, on a fleet with nothing to spare."""

import os
import shutil
from itertools import count

import pytest

from pinfold.errors import InputError
from pinfold.hardware.block_store import SqliteStore
from pinfold.safetypin import BackupSpent, Deployment
from support import describe, make_folder, tiny

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
PARAMETERS = tiny(hsms=2, cluster=2, threshold=2, guesses=1)
KILLED = 9


def _dies_at(step, action):
    """Whether the action reached that step. No handler runs, as with SIGKILL."""
    if (child := os.fork()) == 0:
        steps = count()

        def mortal(function):
            def call(*arguments, **options):
                if next(steps) == step:
                    os._exit(KILLED)
                return function(*arguments, **options)

            return call

        for name in ("fsync", "rename", "replace", "unlink"):
            setattr(os, name, mortal(getattr(os, name)))
        SqliteStore.write = mortal(SqliteStore.write)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, KILLED)
    return status == KILLED


def _crashes(tmp_path, action):
    """Yields a copy of the deployment after each crash."""
    for step in count():
        work = tmp_path / f"step {step}"
        shutil.copytree(tmp_path / "fleet", work / "fleet")
        fleet = Deployment(work / "fleet")
        if not _dies_at(step, lambda: action(fleet, work)):  # noqa: B023
            assert step > 8
            return
        yield fleet, work


@pytest.fixture
def source(tmp_path):
    source = make_folder(tmp_path / "source")
    Deployment.create(tmp_path / "fleet", PARAMETERS).backup(source, user="alice", pin="0123")
    return source


def test_a_recovery_resumes_from_any_crash_without_a_new_guess(tmp_path, source):
    def recover(fleet, work):
        fleet.recover(work / "out", user="alice", pin="0123")

    for fleet, work in _crashes(tmp_path, recover):
        finished = (work / "out").exists() and not list(work.glob("fleet/client/*.progress"))
        if not finished:
            recover(fleet, work)
        assert describe(work / "out") == describe(source)
        assert sorted(os.listdir(work)) == ["fleet", "out"]
        assert not list(work.glob("fleet/client/*.progress"))
        with pytest.raises(BackupSpent):
            fleet.recover(work / "again", user="alice", pin="0123")


def test_a_crashed_recovery_does_not_harm_another_user(tmp_path, source):
    Deployment(tmp_path / "fleet").backup(source / "script", user="bob", pin="9")
    for fleet, work in _crashes(
        tmp_path, lambda f, w: f.recover(w / "out", user="alice", pin="0123")
    ):
        assert fleet.recover(work / "bob", user="bob", pin="9").files == 1


def test_a_crashed_backup_leaves_the_old_one_or_the_new(tmp_path, source):
    outcomes = []
    for fleet, work in _crashes(
        tmp_path, lambda f, _: f.backup(source / "a", user="alice", pin="0123")
    ):
        fleet.recover(work / "out", user="alice", pin="0123")
        outcomes.append([describe(source), describe(source / "a")].index(describe(work / "out")))
        fleet.backup(source / "script", user="alice", pin="0123")
        assert len(os.listdir(work / "fleet/provider/backups")) == 1
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {0, 1}


def test_a_crashed_setup_can_be_run_again(tmp_path):
    for step in count():
        path = tmp_path / str(step)
        if not _dies_at(step, lambda: Deployment.create(path, PARAMETERS)):  # noqa: B023
            break
        if not (path / "deployment.json").exists():
            with pytest.raises(InputError, match="run init again"):
                Deployment(path)
            Deployment.create(path, PARAMETERS)
        assert Deployment(path).status().online == 2
    assert step > 8
