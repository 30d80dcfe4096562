"""The enclave as a process, on a real disk."""

import json
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pinfold.cks import Store, folder
from pinfold.cks.client import PROGRAM
from pinfold.errors import (
    DeviceUnavailable,
    InputError,
    NewerFormat,
    Refused,
    ServiceUnavailable,
    StoreDamaged,
    StoreRolledBack,
)
from pinfold.hardware.enclave import home, image, trust
from support.cks import join, log_in, signs
from support.devices import needs_backend


@pytest.fixture
def place(tmp_path):
    Store.create(tmp_path / "store", tmp_path / "anchor")
    return tmp_path / "store"


@pytest.mark.parametrize("anchor", ["sim", "swtpm"])
def test_a_store_reopens_and_its_old_copy_does_not(tmp_path, anchor):
    needs_backend(anchor)
    place, copy = tmp_path / "a store", tmp_path / "copy"
    with Store.create(place, tmp_path / "anchor", anchor=anchor) as store:
        key = join(store, "alice").gen_key()
    shutil.copytree(place, copy)
    with pytest.raises(StoreRolledBack, match="is a copy of"):
        Store(copy).identity()
    with Store(place) as store:
        assert signs(log_in(store, "alice"), key)
    with pytest.raises(StoreRolledBack, match="older than its anchor"):
        Store(copy, anchor_dir=tmp_path / "anchor").identity()
    with Store(place) as store:
        assert store.identity().enclave == trust.current(PROGRAM)
    assert not [
        path for path in place.iterdir() if path.name != "lock" and path.stat().st_mode & 0o77
    ]


def test_an_altered_enclave_is_not_run_and_cannot_unseal(place):
    with zipfile.ZipFile(place / home.IMAGE, "a") as archive:
        archive.writestr("extra.py", "")
    measurement = image.measure((place / home.IMAGE).read_bytes()).hex()
    with pytest.raises(Refused, match=f"was not run: its measurement is {measurement}"):
        Store(place).identity()
    with pytest.raises(StoreDamaged, match="another enclave's"):
        Store(place, enclave=measurement).identity()


def test_a_dead_enclave_is_started_again(place):
    with Store(place) as store:
        alice = join(store, "alice")
        key = alice.gen_key()
        store._client().link.enclave.process.kill()
        with pytest.raises(DeviceUnavailable):
            alice.sign(key, b"data")
        assert signs(alice, key)
        with (
            pytest.raises(ServiceUnavailable, match="open elsewhere"),
            folder.opened(place, wait=0),
        ):
            pass
    with pytest.raises(InputError, match="has been closed"):
        alice.overview()


def test_a_moved_or_wrong_anchor(tmp_path, place):
    (tmp_path / "anchor").rename(tmp_path / "moved")
    with pytest.raises(Refused, match="--anchor-dir"):
        Store(place).identity()
    Store.create(tmp_path / "other", tmp_path / "other anchor")
    with pytest.raises(StoreDamaged, match="another enclave's or anchor's"):
        Store(place, anchor_dir=tmp_path / "other anchor").identity()
    for anchor_dir in (tmp_path / "moved", None):
        with Store(place, anchor_dir=anchor_dir) as store:
            assert store.identity().instances == 1


def test_a_newer_or_damaged_header(place):
    header = json.loads((place / folder.HEADER).read_text())
    for change, error in (({"version": 2, "more": 1}, NewerFormat), ({"peers": 3}, StoreDamaged)):
        (place / folder.HEADER).write_text(json.dumps(header | change))
        with pytest.raises(error):
            Store(place)


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"anchor": "floppy"}, "floppy"),
        ({"peers": ["b"]}, "2 or 4 peers"),
        ({"peers": ["b", "b"]}, "another store"),
        ({"time_server": "pool.example"}, "is a URL"),
    ],
)
def test_a_store_that_cannot_be_made_leaves_nothing(tmp_path, options, why):
    with pytest.raises(InputError, match=why):
        Store.create(tmp_path / "store", tmp_path / "anchor", **options)
    assert not list(tmp_path.iterdir())


def test_peers_in_folders_are_a_backup(tmp_path):
    places = [tmp_path / name for name in "abc"]
    for each in places:
        with pytest.raises(Refused if each != places[0] else InputError):
            Store(places[0]).identity()
        Store.create(each, f"{each}-anchor", peers=set(places) - {each})
    with Store(places[0]) as store:
        key = join(store, "alice").gen_key()

    def sign_at(place):
        with Store(place) as store:
            return signs(log_in(store, "alice"), key)

    with ThreadPoolExecutor() as threads:
        assert all(threads.map(sign_at, places[:2]))
    shutil.rmtree(places[0])
    shutil.rmtree(f"{places[0]}-anchor")
    with Store(places[2]) as store:
        assert signs(log_in(store, "alice"), key)
