import pytest

from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.frames import Status
from pinfold.hardware.pseudo_terminal import serve_bytes_on_pty, serve_on_pty
from pinfold.hardware.targets import open_target, profile_of
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from support.devices import needs_backend


def test_a_port_says_its_profile_without_being_asked_to_do_anything():
    def never(*_):
        raise AssertionError

    twin = Twin()
    twin.run = never
    with serve_on_pty(never) as ours, on_pty(SerialTwin(twin)) as theirs:
        assert [profile_of(port, 20) for port in (ours, theirs)] == ["pinfold", "published"]
    with serve_bytes_on_pty(bytes) as echo, pytest.raises(DeviceUnavailable, match="neither"):
        profile_of(echo, 2)


def test_a_restart_keeps_the_flash_unless_it_wipes():
    needs_backend("firmware")
    with open_target("host") as target:
        target.flash.write_bytes(bytes(4096))
        target.restart(wipe=False)
        with pytest.raises(DeviceUnavailable, match="storage has failed"):
            target.exchange(Status.REQUEST, b"")
        target.restart(wipe=True)
        assert m.REPLY.decode(target.exchange(Status.REQUEST, b"")) == m.Refusal(m.Reason.MALFORMED)


def test_a_process_that_dies_is_not_waited_for(tmp_path):
    (script := tmp_path / "hsm").write_text("#!/bin/sh\nexit 3\n")
    script.chmod(0o700)
    with (
        open_target(str(script), timeout=3600) as target,
        pytest.raises(DeviceUnavailable, match="exit status 3"),
    ):
        target.exchange(Status.REQUEST, b"")


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("absent", "does not exist"), (".", "is a folder"), ("notes", "not executable")],
)
def test_a_bad_target_is_named(tmp_path, name, complaint):
    (tmp_path / "notes").write_text("text")
    with pytest.raises(InputError, match=complaint), open_target(str(tmp_path / name)):
        pass


def test_a_missing_qemu_gets_a_hint(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install qemu-system-arm"), open_target("qemu"):
        pass
