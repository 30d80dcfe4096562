"""Vaults in folders: several devices, revocation, migration, and recovery through SafetyPin."""

import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pinfold.errors import InputError, NewerFormat, Refused, StoreDamaged, Unauthorized
from pinfold.hardware.vault import FolderVault
from pinfold.larch import LogCheated, OutOfPresignatures, Policy, Vault
from pinfold.larch import messages as m
from pinfold.larch.client.session import Session
from pinfold.larch.client.state import STATE
from pinfold.larch.records import Kind
from pinfold.larch.testbed import Device
from pinfold.safetypin import Deployment, WrongPin
from support import flip, tiny
from support.larch import Shop, furnish, furnished, is_right, logins

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")


@pytest.fixture
def shop():
    return Shop()


def enrolled(home, shop, **options):
    vault = Vault.enroll(home / "vault", home / "log", presignatures=20, **options)
    furnish(vault, shop)
    return vault


@pytest.fixture
def vault(tmp_path, shop):
    return enrolled(tmp_path, shop)


@pytest.fixture
def fleet(tmp_path):
    return Deployment.create(tmp_path / "fleet", tiny())


def test_devices_share_accounts_and_audits(vault, shop, tmp_path):
    phone = vault.add_device(tmp_path / "phone", name="phone")
    made = phone.add_password("later")
    shop.enrol(phone, "bob")
    assert vault.password("later") == made
    assert shop.log_in(vault, "bob") == "bob"
    assert phone.password("mail") == "hunter2 é"
    assert [record.device for record in phone.audit()] == ["first", "first", "phone"]
    assert [(each.name, each.is_this) for each in phone.devices()] == [
        ("first", False),
        ("phone", True),
    ]
    for path in (phone.path, phone.path / "larch-vault", tmp_path / "log/larch-log.sqlite"):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077


def test_a_revoked_devices_shares_are_useless_even_with_a_good_token(monkeypatch):
    bed = furnished()
    phone, tablet = bed.device.add_device("phone"), bed.device.add_device("tablet")
    bed.device.revoke("phone")
    with pytest.raises(Unauthorized):
        phone.password("mail")
    assert bed.shop.log_in(tablet) == "alice"
    assert is_right(tablet.totp("bank"))
    assert tablet.password("mail") == "hunter2 é"

    # The thief gets in under another device's name, and goes on although it has missed the refresh.
    state = tablet.state
    state.refreshes, state.device_key = phone.state.refreshes, phone.state.device_key
    thief = Device(phone.means, state)
    with pytest.raises(LogCheated, match="was not told how"):
        thief.password("mail")
    monkeypatch.setattr(Session, "refreshes", lambda *_: [])
    for attempt in (
        lambda: thief.password("mail"),
        lambda: thief.totp("bank"),
        lambda: bed.shop.log_in(thief),
    ):
        with pytest.raises(LogCheated, match="share of"):
            attempt()


def test_a_device_that_the_journal_does_not_know_is_shown_and_cut_off():
    bed = furnished()
    session = bed.device.stolen().session()
    request = m.AddDevice(
        session.signed(Kind.NEW_DEVICE, b"\xba\xad\xf0\x0d"), "pinfold-" + 48 * "0", []
    )
    session.ask(0, request, m.Done)
    assert [device.name for device in bed.device.devices()] == ["first", "unknown-baadf00d"]
    bed.device.refresh()
    assert [device.name for device in bed.device.devices()] == ["first"]


def test_an_interrupted_migration_is_finished_but_no_other_vault_is_taken_for_it(
    vault, tmp_path, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    other = vault.add_device(tmp_path / "other")
    with pytest.raises(InputError, match="already exists"):
        vault.migrate(other.path)
    with monkeypatch.context() as patch:
        patch.setattr(Vault, "revoke", interrupt)
        with pytest.raises(KeyboardInterrupt):
            vault.migrate(tmp_path / "new")
    copy = Vault(shutil.copytree(vault.path, tmp_path / "copy"))
    with pytest.raises(InputError, match="outside each other"):
        vault.migrate(vault.path)
    assert vault.migrate(tmp_path / "new").password("mail") == "hunter2 é"
    with pytest.raises(Unauthorized):
        copy.password("mail")


def test_migration_voids_every_copy_of_the_old_vault(vault, shop, tmp_path):
    shop.log_in(vault)
    copy = Vault(shutil.copytree(vault.path, tmp_path / "copy"))
    new = vault.migrate(tmp_path / "new")
    assert new.status().presignatures == 19
    assert shop.log_in(new) == "alice"
    assert new.password("mail") == "hunter2 é"
    with pytest.raises(Unauthorized):
        copy.password("mail")
    with pytest.raises(InputError, match="no longer a Larch vault"):
        vault.accounts()


def test_a_lost_vault_comes_back_through_safetypin(tmp_path, shop, fleet):
    vault = enrolled(tmp_path, shop, policy=Policy(objection_seconds=0))
    vault.backup(fleet, user="alice", pin="0123")
    made, lost = vault.add_password("later"), {b.seed for b in state_of(vault).batches}
    shop.log_in(vault)
    vault.refresh()
    shutil.rmtree(vault.path)

    with pytest.raises(WrongPin):
        Vault.restore(tmp_path / "back", fleet, user="alice", pin="9999")
    back = Vault.restore(tmp_path / "back", fleet, user="alice", pin="0123")
    assert lost.isdisjoint(batch.seed for batch in state_of(back).batches)
    back.revoke("first")
    assert shop.log_in(back) == "alice"
    assert is_right(back.totp("bank"))
    assert back.password("later") == made
    assert len(logins(back)) == 4
    assert [(each.name[:9], each.is_backup) for each in back.devices()] == [("restored-", False)]


def state_of(vault):
    return STATE.load(FolderVault(vault.path).read("larch-vault"))


def test_a_restored_vault_has_no_presignatures_until_new_ones_have_waited(
    vault, shop, fleet, tmp_path
):
    vault.backup(fleet, user="alice", pin="0123")
    back = Vault.restore(tmp_path / "back", fleet, user="alice", pin="0123")
    assert (back.status().presignatures, back.status().presignatures_waiting) == (0, 20)
    with pytest.raises(OutOfPresignatures, match="resume at"):
        shop.log_in(back)


def test_a_backup_replaces_the_last_and_a_refused_one_leaves_nothing(vault, fleet):
    for _ in range(2):
        vault.backup(fleet, user="alice", pin="0123")
    with pytest.raises(InputError, match="PIN"):
        vault.backup(fleet, user="alice", pin="")
    assert [device.is_backup for device in vault.devices()] == [False, True]
    assert sorted(path.name for path in vault.path.iterdir() if path.suffix != ".lock") == [
        "larch-vault"
    ]
    back = Vault.restore(vault.path.with_name("back"), fleet, user="alice", pin="0123")
    assert back.password("mail") == "hunter2 é"


def test_programs_take_turns_on_one_vault(vault, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda i: Vault(vault.path).add_password(f"site {i}"), range(4)))
    assert made == [vault.password(f"site {i}") for i in range(4)]


def test_a_log_can_move_and_be_skipped(tmp_path):
    vault = Vault.enroll(
        tmp_path / "vault", [tmp_path / "a", tmp_path / "b"], threshold=1, presignatures=2
    )
    made = vault.add_password("mail")
    (tmp_path / "a").rename(tmp_path / "moved")
    with pytest.raises(Refused, match="there is no Larch log in"):
        Vault(vault.path, skip=[tmp_path / "b"]).password("mail")
    with pytest.raises(InputError, match="another log"):
        vault.relocate(tmp_path / "a", tmp_path / "b")
    vault.relocate(tmp_path / "a", tmp_path / "moved")
    assert Vault(vault.path, skip=[tmp_path / "b"]).password("mail") == made


@pytest.mark.parametrize(
    ("logs", "options", "complaint"),
    [
        ([], {}, "number of logs"),
        (["a", "a"], {}, "named twice"),
        (["a"], {"threshold": 2}, "threshold"),
        (["a"], {"presignatures": 0}, "presignatures"),
        (["vault/log"], {}, "outside each other"),
        (["."], {}, "outside each other"),
        (["../" + "x" * 300], {}, "too long"),
    ],
)
def test_a_bad_enrolment_leaves_no_vault(tmp_path, logs, options, complaint):
    with pytest.raises((InputError, Refused), match=complaint):
        Vault.enroll(tmp_path / "vault", [tmp_path / log for log in logs], **options)
    assert {path.name for path in tmp_path.iterdir()} <= {"a"}


def test_nothing_is_overwritten(vault, tmp_path):
    with pytest.raises(InputError, match="already exists"):
        Vault.enroll(vault.path, tmp_path / "log")
    with pytest.raises(InputError, match="neither a Larch log nor an empty folder"):
        Vault.enroll(tmp_path / "other", vault.path)
    with pytest.raises(InputError, match="already exists"):
        vault.add_device(tmp_path / "log")
    assert len(vault.devices()) == 1


def test_a_damaged_or_newer_vault_is_named(vault):
    store, file = FolderVault(vault.path), vault.path / "larch-vault"
    store.write("larch-vault", b"\2" + store.read("larch-vault")[1:])
    with pytest.raises(NewerFormat, match="upgrade Pinfold"):
        vault.accounts()
    file.write_bytes(flip(file.read_bytes(), 50))
    with pytest.raises(StoreDamaged, match="larch-vault is damaged"):
        vault.accounts()


def test_a_backup_of_something_else_is_replaced_only_on_request(vault, fleet, tmp_path):
    (tmp_path / "notes").write_text("mine")
    fleet.backup(tmp_path / "notes", user="alice", pin="0123")
    with pytest.raises(InputError, match="backup of something else"):
        vault.backup(fleet, user="alice", pin="0123")
    assert len(vault.devices()) == 1
    vault.backup(fleet, user="alice", pin="0123", replace=True)
    assert Vault.restore(tmp_path / "back", fleet, user="alice", pin="0123").accounts()
