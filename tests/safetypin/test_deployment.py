import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pinfold.common import archive
from pinfold.errors import InputError, NewerFormat, StoreDamaged, StoreRolledBack
from pinfold.hardware.vault import FolderVault
from pinfold.safetypin import (
    AttemptPending,
    Deployment,
    Parameters,
    RecoveryUnfinished,
    TooFewHsms,
    WeakParameters,
    WrongPin,
    auditor_key,
)
from pinfold.safetypin.client.notes import PROGRESS
from pinfold.safetypin.hsm.state import RECORD, STATE
from pinfold_backends.sim import FileAnchor
from support import flip, tiny

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("contents")
    fleet = Deployment.create("fleet", tiny())
    fleet.backup("file", user="alice", pin="0123")
    return fleet


def _guesses_left(fleet):
    return fleet.status(user="alice").backups[0].guesses_left


@pytest.mark.parametrize(
    ("out", "complaint"),
    [
        ("file", "already exists"),
        (".", "already exists"),
        ("missing/out", "does not exist"),
        ("file/out", "does not exist"),
        ("x" * 300, "too long"),
        ("fleet/provider/out", "provider's storage"),
    ],
)
def test_a_bad_output_path_costs_no_guess(fleet, out, complaint):
    with pytest.raises(InputError, match=complaint):
        fleet.recover(out, user="alice", pin="0123")
    assert _guesses_left(fleet) == 3


@pytest.mark.parametrize(("path", "complaint"), [("nothing", "does not exist"), (".", "overlaps")])
def test_a_bad_source_leaves_the_last_backup(fleet, tmp_path, path, complaint):
    with pytest.raises(InputError, match=complaint):
        fleet.backup(path, user="alice", pin="0123")
    fleet.recover("out", user="alice", pin="0123")
    assert (tmp_path / "out").read_text() == "contents"


def test_the_reply_key_is_not_put_where_the_output_goes(fleet):
    with pytest.raises(InputError, match="client's own folder"):
        Deployment("fleet", client_dir="out/phone").recover("out", user="alice", pin="0123")
    assert _guesses_left(fleet) == 3


@pytest.mark.parametrize("abandon", [False, True])
def test_a_backup_does_not_silently_replace_a_half_recovered_one(fleet, monkeypatch, abandon):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(archive, "_write_file", full_disk)
        with pytest.raises(InputError, match="No space left on device; run the recovery again"):
            fleet.recover("out", user="alice", pin="0123")
    assert fleet.status().backups[0].state == "unfinished"
    with pytest.raises(RecoveryUnfinished):
        fleet.backup("file", user="alice", pin="0123")
    if abandon:
        fleet.backup("file", user="alice", pin="0123", abandon_recovery=True)
        assert fleet.status().backups[0].state == "stored"
    assert fleet.recover("out", user="alice", pin="0123").files == 1


def test_status_shows_a_backup_that_is_locked_or_damaged(fleet, tmp_path):
    for _ in range(3):
        with pytest.raises(WrongPin):
            fleet.recover("out", user="alice", pin="1")
    assert fleet.status().backups[0].state == "locked"
    shutil.rmtree("fleet/provider/backups")
    assert fleet.status().backups[0].state == "damaged"
    with pytest.raises(StoreDamaged):
        fleet.backup("file", user="alice", pin="0123")


def test_names_are_text(fleet):
    names = ["../../etc", "a/b", "'; DROP TABLE blocks; --", "Zoë", "Alice"]
    for name in names:
        fleet.backup("file", user=name, pin="1")
    assert {backup.user for backup in fleet.status().backups} == {"alice", *names}
    assert fleet.recover("out", user=" Zoe\u0308 ", pin="1").user == "Zoë"
    for name in ("", "a\nb", "x" * 257):
        with pytest.raises(InputError, match="name"):
            fleet.backup("file", user=name, pin="1")


def test_no_erased_key_is_left_in_any_file(fleet, tmp_path, monkeypatch):
    def root_keys():
        states = (FileAnchor(path).read(RECORD) for path in tmp_path.glob("fleet/hsms/*"))
        return {STATE.load(state).keys.kept[0].secret for state in states}

    def everything():
        return b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    write, reply_keys = FolderVault.write, set()

    def spy(vault, name, value):
        write(vault, name, value)
        if "progress" in name:
            reply_keys.add(PROGRESS.load(value).attempts[0].reply_secret)
            assert all(key in everything() for key in reply_keys)

    monkeypatch.setattr(FolderVault, "write", spy)
    before = root_keys()
    Deployment("fleet", client_dir="phone").recover("out", user="alice", pin="0123")
    erased, on_disk = [*(before - root_keys()), *reply_keys], everything()
    assert len(erased) == 8 + 1
    assert not any(key in on_disk for key in erased)


@pytest.mark.filterwarnings("ignore::pinfold.errors.DeviceFailed")
def test_hsms_go_offline_and_come_back_with_their_files(fleet, tmp_path):
    (tmp_path / "fleet/hsms").rename("away")
    assert fleet.status().online == 0
    with pytest.raises(TooFewHsms):
        fleet.recover("out", user="alice", pin="0123")
    (tmp_path / "away").rename("fleet/hsms")
    assert _guesses_left(fleet) == 3
    assert fleet.recover("out", user="alice", pin="0123").revoked
    state = fleet.status()
    assert (state.online, state.log_epoch, state.key_fill) == (24, 1, 5 / 64)
    assert state.backups[0].state == "spent"


def test_rolling_the_store_back_does_not_return_a_guess(fleet):
    shutil.copytree("fleet/provider", "copy")
    with pytest.raises(WrongPin) as raised:
        fleet.recover("out", user="alice", pin="1")
    assert pickle.loads(pickle.dumps(raised.value)).guesses_left == 2
    shutil.copytree("copy", "fleet/provider", dirs_exist_ok=True)
    with pytest.raises(StoreRolledBack):
        fleet.recover("out", user="alice", pin="0123")


@pytest.mark.parametrize(
    "name", ["roster", "provider/store.sqlite", "provider/backups/*", "deployment.json"]
)
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: flip(data, 0)]
)
def test_damage_to_any_file_is_named_and_nothing_is_lost(fleet, tmp_path, name, damage):
    (path,) = tmp_path.glob(f"fleet/{name}")
    good = path.read_bytes()
    path.write_bytes(damage(good))
    with pytest.raises(StoreDamaged):
        Deployment("fleet").recover("out", user="alice", pin="0123")
    assert sorted(p.name for p in tmp_path.iterdir()) == ["file", "fleet"]
    path.write_bytes(good)
    fleet.recover("out", user="alice", pin="0123")
    assert _guesses_left(fleet) == 2


def test_a_newer_deployment_is_refused_by_name(fleet, tmp_path):
    (tmp_path / "fleet/deployment.json").write_text(json.dumps({"format": 2, "new": "fields"}))
    with pytest.raises(NewerFormat, match="format 2"):
        Deployment("fleet")


def test_setup_replaces_nothing(fleet):
    for path, complaint in (
        ("fleet", "already holds"),
        (".", "not empty"),
        ("file", "not a folder"),
    ):
        with pytest.raises(InputError, match=complaint):
            Deployment.create(path, tiny())
    with pytest.raises(InputError, match="not a SafetyPin deployment"):
        Deployment(".")


def test_threads_take_turns(fleet, tmp_path):
    def round_trip(user):
        fleet.backup("file", user=user, pin=user)
        return fleet.recover(f"out {user}", user=user, pin=user).files

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(round_trip, "abc")) == [1, 1, 1]
    assert fleet.status().log_entries == 3


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"threshold": 41}, "t = 41 exceeds the cluster of n = 40"),
        ({"hsms": 39}, "n = 40 does not fit in a fleet of N = 39"),
        ({"guesses": 0}, "guesses must be"),
        ({"hsms": 12.5}, "hsms must be"),
        ({"slots": 100}, "power of two"),
        ({"slots": 2**21}, "over the limit"),
        ({"quorum": 68}, "quorum must be"),
        ({"clutser": 3}, "unknown parameter"),
    ],
)
def test_impossible_parameters_are_named(changes, complaint):
    with pytest.raises(InputError, match=complaint):
        Parameters.preset(**changes)


def test_weak_parameters_warn_with_the_odds(tmp_path):
    assert Parameters.preset("small").weakness() is Parameters.preset("paper").weakness() is None
    for changes in ({"hsms": 60}, {"threshold": 10}, {"threshold": 39}, {"audit_chunks": 8}):
        assert "odds" in Parameters.preset(**changes).weakness()
    for changes in (
        {"guesses": 100},
        {"slots": 8},
        {"pin_passes": 1},
        {"generations": 1},
        {"generations": 4},
    ):
        assert Parameters.preset("paper", **changes).weakness()
    with pytest.warns(WeakParameters, match=r"stealing any \d+ of the 24 HSMs gives even odds"):
        Deployment.create(tmp_path, tiny())


def test_a_recovery_that_waits_is_still_told_to_renew(fleet, tmp_path):
    def state():
        (backup,) = fleet.status().backups
        return backup.state, backup.renew

    (tmp_path / "fleet/hsms").rename("away")
    with pytest.raises(TooFewHsms):
        fleet.recover("out", user="alice", pin="0123")
    (tmp_path / "away").rename("fleet/hsms")
    assert state() == ("stored", False)
    fleet.backup("file", user="alice", pin="0123", auditors=[auditor_key("auditor")])
    with pytest.raises(AttemptPending):
        fleet.recover("out", user="alice", pin="0123")
    for expected in ("unfinished", "expired"):
        fleet.rotate()
        assert state() == (expected, True)
