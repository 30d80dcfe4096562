"""Each way that a store can fail to open has its own words, and changes nothing."""

import json
import shutil

import pytest

from holepunch.stores import PASSWORD, create, reopen, snapshot, spoil
from pinfold.errors import InputError, NewerFormat, StoreDamaged, StoreRolledBack
from pinfold.holepunch import StoreInUse, Volume, WrongAnchor, WrongPassword
from support.devices import needs_backend


@pytest.fixture
def home(tmp_path):
    with create(tmp_path) as volume:
        volume.write_bytes("kept", b"kept")
        volume.write_bytes("doomed", b"doomed")
    return tmp_path


def refused(home, error, words, password=PASSWORD, **options):
    before = snapshot(home)
    with pytest.raises(error, match=words):
        Volume(home / "store", password, **options)
    assert snapshot(home) == before


def edit_header(home, change):
    path = home / "store/holepunch.json"
    fields = json.loads(path.read_text())
    change(fields)
    path.write_text(json.dumps(fields))


def restore_after_a_deletion(home, part):
    shutil.copytree(home / part, home / "old")
    with reopen(home) as volume:
        volume.unlink("doomed")
    shutil.rmtree(home / part)
    (home / "old").rename(home / part)


def test_a_wrong_password(home):
    refused(home, WrongPassword, "wrong password", "correct house")


def test_a_missing_anchor_and_one_that_has_moved(home):
    (home / "anchor").rename(home / "moved")
    refused(home, WrongAnchor, "is missing")
    with reopen(home, anchor_dir=home / "moved") as volume:
        assert volume.read_bytes("kept") == b"kept"


def test_a_foreign_anchor(home):
    create(home / "other").close()
    refused(home, WrongAnchor, "another store", anchor_dir=home / "other/anchor")


def test_a_store_older_than_its_anchor(home):
    restore_after_a_deletion(home, "store")
    refused(home, StoreRolledBack, "older than its anchor")


def test_an_anchor_older_than_its_store(home):
    restore_after_a_deletion(home, "anchor")
    refused(home, WrongAnchor, "newer than its anchor")


def test_a_second_opening_even_of_a_copy(home):
    shutil.copytree(home / "store", home / "copy")
    with reopen(home):
        refused(home, StoreInUse, "already mounted")
        with pytest.raises(StoreInUse, match=r"anchor .* is in use"):
            Volume(home / "copy", PASSWORD)


def test_a_copy_opens_only_once_the_original_is_out_of_its_way(home):
    shutil.copytree(home / "store", home / "copy")
    with pytest.raises(StoreInUse, match="is a copy of"):
        Volume(home / "copy", PASSWORD)
    (home / "store").rename(home / "aside")
    Volume(home / "copy", PASSWORD).close()
    with pytest.raises(StoreInUse, match="is a copy of"):
        Volume(home / "aside", PASSWORD)


def test_a_newer_format(home):
    edit_header(home, lambda fields: fields.update(version=2, novelty=True))
    refused(home, NewerFormat, "upgrade Pinfold")


@pytest.mark.parametrize("change", [{"grace_seconds": 600}, {"scheme": "plain"}])
def test_settings_that_would_weaken_deletion(home, change):
    edit_header(home, lambda fields: fields["settings"].update(change))
    refused(home, StoreDamaged, "settings have been changed")


def test_a_header_cannot_name_code_to_load_or_an_anchor_inside_the_store(home):
    shutil.copytree(home / "anchor", home / "store/anchor")
    refused(home, InputError, "must lie apart", anchor_dir=home / "store/anchor")
    edit_header(home, lambda fields: fields.update(anchor="pkcs11:module=/nowhere.so"))
    refused(home, InputError, "only a tpm anchor has a setting")


def test_a_region_that_is_a_link_is_not_written_through(home):
    (home / "store/maps").rename(home / "precious")
    (home / "store/maps").symlink_to(home / "precious")
    refused(home, StoreDamaged, "maps is not a plain file")


def test_a_root_that_is_damaged_twice(home):
    for region in ("keys", "keys-copy"):
        spoil(home, region, 0)
    refused(home, StoreDamaged, "root of its key tree")


def test_reading_changes_nothing(home):
    before = snapshot(home)
    with reopen(home) as volume:
        assert volume.check().clean
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("store", "anchor", "words"),
    [
        ("store", "new", "already holds a store"),
        ("new", "anchor", "is not empty"),
        ("new", "new/anchor", "must lie apart"),
        ("new/store", "new", "must lie apart"),
        ("store/holepunch.json", "new", "is not a folder"),
    ],
)
def test_a_new_store_takes_nothing_that_exists(home, store, anchor, words):
    before = snapshot(home)
    with pytest.raises(InputError, match=words):
        Volume.create(home / store, PASSWORD, anchor_dir=home / anchor)
    assert snapshot(home) == before


@pytest.mark.parametrize("anchor", ["sim", "swtpm", "pkcs11"])
def test_a_password_change_on_each_anchor(tmp_path, anchor):
    needs_backend(anchor)
    with create(tmp_path, anchor=anchor) as volume:
        volume.write_bytes("file", b"contents")
        before = volume.status().master_generation
        volume.change_password("battery staple")
        assert volume.status().master_generation == before + 1
    with pytest.raises(WrongPassword):
        reopen(tmp_path)
    with Volume(tmp_path / "store", "battery staple") as volume:
        assert volume.read_bytes("file") == b"contents"
