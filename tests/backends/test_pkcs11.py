"""What is particular to PKCS#11 tokens. The anchor's contract is in tests/hardware."""

import os
import shutil
from contextlib import closing, contextmanager

import pytest

from pinfold.errors import DeviceFailed, DeviceUnavailable, InputError, Refused
from pinfold.hardware import softhsm
from pinfold.hardware.features import Key
from pinfold.safetypin import Deployment, ceremony
from pinfold.safetypin.hsm.state import RECORD, STATE
from pinfold.safetypin.provider.signing import Signing
from pinfold_backends.pkcs11 import Pkcs11Backend
from pinfold_backends.pkcs11.backend import PIN
from support import tiny
from support.devices import anchor_of, needs_backend

pkcs11 = pytest.importorskip("pkcs11")
pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")


@pytest.fixture(autouse=True)
def _softhsm():
    needs_backend("pkcs11")


def _token():
    from pinfold_backends.pkcs11.token import Token

    return closing(Token(softhsm.find_module(), "office"))


def _make_token(folder, monkeypatch):
    home = softhsm.Home(folder)
    home.begin()
    monkeypatch.setenv("SOFTHSM2_CONF", str(home.configuration))
    monkeypatch.setenv(PIN, "s3cret")
    with _token() as token:
        token.initialise("s3cret")


@pytest.fixture
def office(tmp_path, monkeypatch):
    """A token that is the user's own. Gives a way to log in to it."""
    _make_token(tmp_path / "office", monkeypatch)

    @contextmanager
    def logged_in():
        with _token() as token:
            token.open("s3cret")
            with token.session() as session:
                yield session

    return logged_in


def test_it_leaves_the_objects_of_others_alone(office, tmp_path):
    with office() as session:
        for label in ("payroll", "pinfold", "pinfold/record"):
            session.generate_key(pkcs11.KeyType.AES, 128, label=label, store=True)
    for name in ("theirs", "ours"):
        (tmp_path / name).mkdir()
        with closing(Pkcs11Backend(tmp_path / name, token="office")) as backend:
            for _ in range(2):
                backend.provision(0)
                anchor_of(backend).write("root", name.encode())
            if name == "ours":
                anchor_of(backend).sign(b"")
                backend.discard()
    with office() as session:
        assert len(list(session.get_objects())) == 3 + 5
    with closing(Pkcs11Backend(tmp_path / "theirs", token="office")) as backend:
        assert anchor_of(backend).read("root") == b"theirs"


def test_all_objects_need_the_pin_and_private_keys_never_leave(office, tmp_path):
    with closing(Pkcs11Backend(tmp_path, token="office")) as backend:
        backend.provision(0)
        for value in (b"old", b"new"):
            anchor_of(backend).write("root", value)
    with office() as session:
        found = {each[pkcs11.Attribute.CLASS]: each for each in session.get_objects()}
        assert len(list(session.get_objects())) == 5
        assert [each[pkcs11.Attribute.PRIVATE] for each in found.values()] == [True] * 3
        assert found[pkcs11.ObjectClass.PRIVATE_KEY][pkcs11.Attribute.NEVER_EXTRACTABLE]


def _create(folder, backend):
    parameters = tiny(hsms=4, cluster=3, quorum=3, threshold=3)
    return Deployment.create(folder / "fleet", parameters, backend=backend)


def _objects(session, kind):
    return list(session.get_objects({pkcs11.Attribute.CLASS: kind}))


def test_a_backup_outlasts_the_loss_of_the_public_halves(office, tmp_path):
    fleet = _create(tmp_path, "pkcs11:token=office")
    (tmp_path / "file").write_text("contents")
    fleet.backup(tmp_path / "file", user="alice", pin="0123")
    with office() as session:
        halves = _objects(session, pkcs11.ObjectClass.PUBLIC_KEY)
        assert len(halves) == 8
        for half in halves:
            half.destroy()
    fleet.recover(tmp_path / "out", user="alice", pin="0123")
    assert ((tmp_path / "out").read_text(), fleet.status().online) == ("contents", 4)


@pytest.mark.filterwarnings("ignore::pinfold.safetypin.RosterChurn")
@pytest.mark.parametrize("key", [Key.SIGNING, Key.AGREEMENT])
def test_an_hsm_that_lost_a_key_gets_no_other_is_offline_and_can_leave(office, tmp_path, key):
    fleet = _create(tmp_path, "pkcs11:1:token=office,sim")
    with office() as session:
        halves = _objects(session, pkcs11.ObjectClass.PRIVATE_KEY)
        next(half for half in halves if half.label.endswith(key.value)).destroy()
    gone = f"private {key.value} key is gone"
    with closing(Pkcs11Backend(tmp_path / "fleet/hsms", token="office")) as backend:
        anchor = anchor_of(backend)
        use = anchor.sign if key is Key.SIGNING else anchor.agree
        with pytest.raises(DeviceUnavailable, match=gone):
            use(anchor.public_key(key))
    with pytest.warns(DeviceFailed, match=f"without HSM 0: .*{gone}"):
        assert fleet.status().online == 3
    with pytest.warns(DeviceFailed):
        fleet.leave([0])
    with closing(Pkcs11Backend(tmp_path / "fleet/hsms", token="office")) as backend:
        assert STATE.load(anchor_of(backend).read(RECORD)) is None


@pytest.mark.filterwarnings("ignore::pinfold.safetypin.RosterChurn")
@pytest.mark.parametrize(
    ("owner", "step", "joined"), [(ceremony, "decree_statement", 0), (Signing, "certify", 2)]
)
def test_a_failed_join_keeps_its_objects_only_if_the_log_will_seat_them(
    office, tmp_path, monkeypatch, owner, step, joined
):
    def fail(*_):
        raise DeviceUnavailable("the power failed")

    fleet = _create(tmp_path, "sim")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail)
        with pytest.raises(DeviceUnavailable, match="the power failed"):
            fleet.join(backend="pkcs11:2:token=office")
    with office() as session:
        assert len(_objects(session, pkcs11.ObjectClass.PRIVATE_KEY)) == 2 * joined
    assert fleet.status().online == 4 + joined


def test_a_join_on_a_backend_that_does_not_open_changes_nothing(tmp_path):
    fleet = _create(tmp_path, "sim")
    with pytest.raises(InputError, match="is not a file"):
        fleet.join(backend=f"pkcs11:module={tmp_path}/absent.so")
    assert fleet.status().backend == "sim"


def test_a_deployment_remembers_its_token_but_not_the_pin(office, tmp_path, monkeypatch):
    backend = f"sim,pkcs11:2:module={softhsm.find_module()}:token=office"
    Deployment.create(tmp_path / "fleet", tiny(), backend=backend)
    assert Deployment(tmp_path / "fleet").status().online == 24
    files = (path for path in (tmp_path / "fleet").rglob("*") if path.is_file())
    assert not any(b"s3cret" in path.read_bytes() for path in files)
    monkeypatch.delenv(PIN)
    with pytest.warns(UserWarning, match=f"without HSM 2[23]: set {PIN}"):
        assert Deployment(tmp_path / "fleet").status().online == 22


def test_release_needs_the_pin_and_no_server_and_frees_only_its_own(office, tmp_path, monkeypatch):
    pytest.importorskip("uvicorn")
    with office() as session:
        session.generate_key(pkcs11.KeyType.AES, 128, label="payroll", store=True)
    parameters = tiny(hsms=4, cluster=3, quorum=3)
    fleet = Deployment.create(tmp_path / "fleet", parameters, backend="sim,pkcs11:2:token=office")
    with fleet.serve(), pytest.raises(Refused, match="stop the server"):
        fleet.release()
    with monkeypatch.context() as patch:
        patch.delenv(PIN)
        with pytest.raises(InputError, match=PIN):
            fleet.release()
    assert fleet.release() == 2
    with office() as session:
        assert [each.label for each in session.get_objects()] == ["payroll"]
    with pytest.warns(DeviceFailed, match="HSM [23]: its room was released, or its file"):
        assert fleet.status().online == 2


def test_a_wrong_pin_is_tried_once_and_not_shown(office, tmp_path, monkeypatch):
    monkeypatch.setenv(PIN, "gue55ed")
    with closing(Pkcs11Backend(tmp_path, token="office")) as backend:
        for _ in range(2):
            with pytest.raises(InputError, match="refuses the PIN") as caught:
                backend.provision(0)
            assert "gue55ed" not in str(caught.value)
            monkeypatch.setenv(PIN, "s3cret")  # a second try would succeed


def test_another_token_of_the_same_label_is_not_a_blank_device(office, tmp_path, monkeypatch):
    with closing(Pkcs11Backend(tmp_path, token="office")) as backend:
        backend.provision(0)
    _make_token(tmp_path / "elsewhere", monkeypatch)
    for label, cause in (("office", "another token"), ("attic", "no such token")):
        with (
            closing(Pkcs11Backend(tmp_path, token=label)) as backend,
            pytest.raises(DeviceUnavailable, match=cause),
        ):
            anchor_of(backend).read("root")


def test_its_own_token_moves_with_the_folder_and_leaves_the_environment_alone(tmp_path):
    (tmp_path / "here").mkdir()
    before = dict(os.environ)
    with closing(Pkcs11Backend(tmp_path / "here")) as backend:
        backend.provision(0)
        anchor_of(backend).write("root", b"key")
        with (
            closing(Pkcs11Backend(tmp_path)) as second,
            pytest.raises(InputError, match="one process cannot use both"),
        ):
            second.provision(0)
    shutil.move(tmp_path / "here", tmp_path / "over there")
    with closing(Pkcs11Backend(tmp_path / "over there")) as backend:
        assert anchor_of(backend).read("root") == b"key"
    assert dict(os.environ) == before


def test_bad_settings_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv(PIN, "1234")
    (text := tmp_path / "text.so").write_text("not a library")
    for folder, settings, cause in (
        (tmp_path, {"module": tmp_path / "absent.so"}, "absent.so is not a file"),
        (tmp_path, {"module": text}, "needs the setting token"),
        (tmp_path / "a#b", {}, "SoftHSM cannot use a folder"),
    ):
        with pytest.raises(InputError, match=cause):
            Pkcs11Backend(folder, **settings)
    with pytest.raises(DeviceUnavailable, match=r"loading .*text\.so"):
        Pkcs11Backend(tmp_path, module=text, token="any").provision(0)
