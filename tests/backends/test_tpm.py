"""What is particular to TPMs. The anchor's contract is in tests/hardware."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from itertools import count

import pytest

from pinfold.common.randomness import seeded
from pinfold.errors import DeviceFailed, DeviceUnavailable, InputError
from pinfold.hardware.features import Key
from pinfold.safetypin import Deployment
from pinfold_backends.swtpm import SwtpmBackend, TpmBackend
from pinfold_backends.swtpm.backends import OWNER_PASSWORD
from pinfold_backends.swtpm.channels import DeviceFile, Emulator
from pinfold_backends.swtpm.claim import proven, release, stake
from pinfold_backends.swtpm.commands import Entity, Policy, Tpm
from support import pinfold, tiny
from support.devices import anchor_of, needs_backend, pty, tpm_on_a_pty

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")


@pytest.fixture
def swtpm(tmp_path):
    needs_backend("swtpm")
    with closing(SwtpmBackend(tmp_path)) as backend:
        backend.provision(0)
        yield backend


@pytest.fixture
def chip(tmp_path):
    with tpm_on_a_pty(tmp_path) as path:
        yield path


def _nv_indices(path):
    """By TPM2_GetCapability, for the handles from the first NV index on."""
    with closing(DeviceFile(path)) as device:
        reply = device.exchange(bytes.fromhex("8001 00000016 0000017a 00000001 01000000 000000ff"))
    assert reply[6:10] == bytes(4)
    return int.from_bytes(reply[15:19])


def test_forty_kills_lose_no_write_and_cause_no_lock_out(swtpm, rng):
    anchor, serials = anchor_of(swtpm), count()
    key, counted = anchor.public_key(Key.SIGNING), anchor.counter()
    anchor.write("root", done := b"first")
    for kill in range(40):
        anchor.sign(b"a key's use is what counts towards a lock-out")
        killer = threading.Timer(kill / 5000, swtpm.emulator(0).process.kill)
        killer.start()
        with suppress(DeviceUnavailable):
            while True:
                anchor.write("root", tried := next(serials).to_bytes(4) + rng(1020))
                done = tried
        killer.join()
        found = anchor.read("root")
        assert found in (done, tried)
        done = found
        assert anchor.increment() == counted + kill + 1
    assert anchor.public_key(Key.SIGNING) == key


def test_an_old_value_leaves_nv_memory(swtpm, tmp_path):
    anchor, state = anchor_of(swtpm), tmp_path / "0000.swtpm/tpm2-00.permall"
    anchor.write("root", b"old key" * 100)
    assert b"old key" in state.read_bytes()
    anchor.write("root", b"new key")
    assert b"old key" not in state.read_bytes()
    assert state.stat().st_mode & 0o077 == 0


def test_a_record_needs_the_password(swtpm, tmp_path):
    tpm = Tpm(swtpm.emulator(0))
    page = proven(tpm, tmp_path / "0000.swtpm/claim").pages[0]
    for _ in range(5):
        with pytest.raises(DeviceUnavailable, match="password is wrong"):
            tpm.nv_read(Entity(page.handle, b""), 8)
    assert tpm.nv_read(page, 8) == bytes(8)


def test_an_erased_key_is_of_no_use_even_to_the_holder_of_the_claim(swtpm, tmp_path):
    anchor, tpm = anchor_of(swtpm), Tpm(swtpm.emulator(0))
    claim, public = proven(tpm, tmp_path / "0000.swtpm/claim"), anchor.public_key(Key.SIGNING)
    counter, value = claim.key_counter, tpm.nv_read(claim.key_counter, 8)
    with tpm.policy(counter, value) as policy:
        digest = policy.digest

    def sign_with_the_old_key(claimed, *, by_password=False):
        with (
            tpm.policy(counter, claimed) as met,
            tpm.primary(Key.SIGNING, claim.derive("key"), Policy(met.session, digest)) as loaded,
        ):
            assert loaded[1].encode() == public
            return tpm.sign(Entity(loaded[0].handle) if by_password else loaded[0], bytes(32))

    def check_ended():
        now = tpm.nv_read(counter, 8)
        for claimed, cause in ((value, "counter has moved on"), (now, "policy is not met")):
            with pytest.raises(DeviceUnavailable, match=cause):
                sign_with_the_old_key(claimed)
        with pytest.raises(DeviceUnavailable, match="takes no password"):
            sign_with_the_old_key(now, by_password=True)

    assert sign_with_the_old_key(value)
    anchor.erase_keys()
    check_ended()
    tpm.nv_undefine(counter.handle)
    tpm.nv_define(counter, claim.mark, 8, counter=True)
    tpm.nv_increment(counter)
    check_ended()


def test_it_works_in_a_deep_and_oddly_named_folder(tmp_path):
    needs_backend("swtpm")
    (deep := tmp_path.joinpath(*["a,b=c d" * 20] * 10)).mkdir(parents=True)
    with closing(SwtpmBackend(deep)) as backend:
        backend.provision(0)
        anchor_of(backend).write("root", b"key")
        process = backend.emulator(0).process
    assert process.returncode is not None
    assert {path.name for path in deep.glob("*/*")} == {".lock", "claim", "tpm2-00.permall"}


def test_no_swtpm_outlives_a_killed_command(tmp_path):
    needs_backend("swtpm")
    script = (
        "import pathlib, sys; from pinfold_backends.swtpm import SwtpmBackend;"
        "backend = SwtpmBackend(pathlib.Path(sys.argv[1]));"
        "[backend.provision(index) for index in range(3)]; print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as command,
        closing(SwtpmBackend(tmp_path)) as backend,
    ):
        command.stdout.readline()
        with pytest.raises(DeviceUnavailable, match="another process is using it"):
            anchor_of(backend).read("root")
        command.kill()
        command.wait()
        # An swtpm holds its folder's lock for as long as it lives.
        assert [anchor_of(backend, index).read("root") for index in range(3)] == [None] * 3


def test_a_hung_swtpm_is_replaced(tmp_path):
    needs_backend("swtpm")
    with closing(Emulator(tmp_path, timeout=1)) as emulator:
        before = Tpm(emulator).read_clock()
        emulator.process.send_signal(signal.SIGSTOP)
        os.waitpid(emulator.process.pid, os.WUNTRACED)
        with pytest.raises(DeviceUnavailable, match="no answer"):
            Tpm(emulator).read_clock()
        assert Tpm(emulator).read_clock().restarts == before.restarts + 1


def test_a_missing_swtpm_gets_a_hint(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install swtpm"):
        Deployment.create(tmp_path / "fleet", tiny(), backend="sim,swtpm:1")


def test_it_neither_takes_nor_clears_an_index_of_another(chip, tmp_path):
    with closing(DeviceFile(chip)) as device:
        tpm, path = Tpm(device), tmp_path / "claim"
        stake(tpm, path, seeded(1))
        theirs = Entity(proven(tpm, path).indices[2].handle, b"their password")
        tpm.nv_undefine(theirs.handle)
        tpm.nv_define(theirs, b"", 6)
        tpm.nv_write(theirs, b"theirs")
        with pytest.raises(DeviceUnavailable, match="is not this device's"):
            proven(tpm, path)
        stake(tpm, path, seeded(1))  # which draws the same place first
        assert theirs.handle not in [index.handle for index in proven(tpm, path).indices]
        release(tpm, path)
        assert tpm.nv_read(theirs, 6) == b"theirs"
    assert _nv_indices(chip) == 1


def test_a_setup_that_fills_the_tpm_gives_its_indices_back(chip, tmp_path):
    with pytest.raises(DeviceUnavailable, match="NV memory is full"):
        Deployment.create(tmp_path / "fleet", tiny(hsms=100), backend=f"tpm:path={chip}")
    assert _nv_indices(chip) == 0


def test_a_second_setup_frees_the_indices_of_one_that_died(chip, tmp_path):
    script = (
        "import os, sys; from pinfold.safetypin import Deployment, ceremony;"
        "ceremony.set_up = lambda *_: os._exit(9);"
        "Deployment.create(sys.argv[1], backend=sys.argv[2])"
    )
    command = [sys.executable, "-c", script, tmp_path / "fleet", f"tpm:2:path={chip},sim"]
    assert (subprocess.run(command, check=False).returncode, _nv_indices(chip)) == (9, 12)
    Deployment.create(tmp_path / "fleet", tiny())
    assert _nv_indices(chip) == 0


@pytest.mark.parametrize("held", [0, 1])
def test_a_join_that_fills_the_tpm_gives_back_only_what_it_took(chip, tmp_path, held):
    backend = f"sim,tpm:1:path={chip}" if held else "sim"
    fleet = Deployment.create(tmp_path / "fleet", tiny(), backend=backend)
    before = fleet.status()
    with pytest.raises(DeviceUnavailable, match="NV memory is full"):
        fleet.join(backend=f"tpm:100:path={chip}")
    assert (_nv_indices(chip), fleet.status()) == (6 * held, before)


@pytest.mark.parametrize("sequel", ["release", "sim", "swtpm"])
def test_the_indices_of_a_join_that_died_are_freed(chip, tmp_path, sequel):
    fleet = Deployment.create(tmp_path / "fleet", tiny())
    script = (
        "import os, sys; from pinfold.safetypin import Deployment;"
        "from pinfold_backends.swtpm import TpmBackend as Tpm; provision = Tpm.provision;"
        "Tpm.provision = lambda *given: provision(*given) or os._exit(9);"
        "Deployment(sys.argv[1]).join(backend=sys.argv[2])"
    )
    command = [sys.executable, "-c", script, tmp_path / "fleet", f"tpm:path={chip}"]
    assert (subprocess.run(command, check=False).returncode, _nv_indices(chip)) == (9, 6)
    if sequel == "release":
        assert fleet.release() == 1
    else:
        assert "TPM" not in fleet.join(backend=sequel).caveat
        assert fleet.status().online == 25
    assert _nv_indices(chip) == 0


def test_release_frees_only_its_own_indices_and_only_when_confirmed(chip, tmp_path):
    parameters, backend = tiny(hsms=4, cluster=3, quorum=3), f"sim,tpm:2:path={chip}"
    ours, theirs = (Deployment.create(tmp_path / n, parameters, backend=backend) for n in "ab")
    command = ("safetypin", "release", tmp_path / "a")
    done = pinfold(*command, pin="y")
    assert (done.returncode, "--yes" in done.stderr, _nv_indices(chip)) == (2, True, 24)
    with pty() as (keyboard, path), path.open() as terminal:
        os.write(keyboard, b"n\n")
        asked = subprocess.run([sys.executable, "-m", "pinfold", *command], stdin=terminal)
    assert (asked.returncode, _nv_indices(chip)) == (1, 24)
    assert json.loads(pinfold(*command, "--yes", "--json").stdout) == {"released": 2}
    assert (_nv_indices(chip), ours.release(), theirs.status().online) == (12, 0, 4)
    with pytest.warns(DeviceFailed, match="HSM [23]: its room was released, or its file"):
        assert ours.status().online == 2


def test_a_claim_outlasts_a_release_from_the_wrong_tpm(swtpm, chip, tmp_path):
    path = tmp_path / "0000.swtpm/claim"
    with closing(DeviceFile(chip)) as device:
        assert not release(Tpm(device), path)
    assert release(Tpm(swtpm.emulator(0)), path)


def test_the_owners_password_comes_from_the_environment(chip, tmp_path, monkeypatch):
    change_auth = "8002 00000023 00000129 40000001 00000009 40000009 0000 00 0000 0006"
    with closing(DeviceFile(chip)) as device:
        assert device.exchange(bytes.fromhex(change_auth) + b"s3cret")[6:10] == bytes(4)
    monkeypatch.setenv(OWNER_PASSWORD, "guess")
    with (
        closing(TpmBackend(tmp_path, path=chip)) as backend,
        pytest.raises(DeviceUnavailable, match="password is wrong"),
    ):
        backend.provision(0)
    monkeypatch.setenv(OWNER_PASSWORD, "s3cret")
    with closing(TpmBackend(tmp_path, path=chip)) as backend:
        backend.provision(0)
        assert len(anchor_of(backend).sign(b"")) == 64


def test_a_path_that_is_no_tpm_is_named_and_left_alone(tmp_path):
    (tmp_path / "file").write_text("precious")
    for name, cause in (("file", "not a character device"), ("absent", "No such file")):
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            Deployment.create(tmp_path / "fleet", tiny(), backend=f"tpm:path={tmp_path / name}")
        with pytest.raises(DeviceUnavailable, match=f"{name}: .*{cause}"):
            Tpm(DeviceFile(tmp_path / name)).read_clock()
    assert (tmp_path / "file").read_text() == "precious"
    with pty() as (far, path), closing(DeviceFile(path, timeout=0.2)) as device:
        with pytest.raises(DeviceUnavailable, match="no answer"):
            Tpm(device).read_clock()
        os.write(far, b"login: login: login: ")
        with pytest.raises(DeviceUnavailable, match="does not answer as a TPM"):
            Tpm(device).read_clock()
