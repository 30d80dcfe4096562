import os
import select
import subprocess
import sys

import pytest

from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.frames import Decoder, Frame, Status
from pinfold.safetypin import hsm_messages as m
from pinfold_backends.firmware import HostBackend
from pinfold_backends.firmware.instance import blank_flash
from support import flip, tiny

REPORT = m.REQUEST.encode(m.GetReport())
BLANK = m.REPLY.encode(m.Refusal(m.Reason.OUT_OF_ORDER))


def test_frames_are_checked_and_a_retry_is_not_carried_out_again(built, tmp_path):
    generate = m.REQUEST.encode(m.Generate(bytes(16), 0, tiny(), bytes(33)))
    introduce = m.REQUEST.encode(m.Introduce())
    sent = [
        Frame(Status.RETRY, 1, generate).encode(),
        flip(Frame(Status.REQUEST, 1, generate).encode(), 9),
        Frame(Status.REQUEST, 2, generate).encode(),
        Frame(Status.RETRY, 3, introduce).encode(),
        Frame(Status.RETRY, 3, generate).encode(),
        Frame(Status.REQUEST, 4, introduce).encode(),
    ]
    command = [built("host-sanitized"), blank_flash(tmp_path / "flash")]
    done = subprocess.run(command, input=b"".join(sent), capture_output=True, check=True)
    replies = Decoder().feed(done.stdout)
    assert [reply.status for reply in replies] == [Status.LOST, Status.DAMAGED, *[Status.OK] * 4]
    assert replies[3].payload == replies[4].payload == replies[5].payload != BLANK


def test_a_normal_build_has_no_controls(start):
    with pytest.raises(DeviceUnavailable, match="does not support"):
        start("host").dump()


def test_a_request_that_does_not_fit_is_refused(start):
    firmware = start("qemu")
    with pytest.raises(DeviceUnavailable, match="up to 24,576 bytes"):
        firmware(bytes(24_577))
    assert firmware(REPORT) == BLANK


def test_damaged_flash_is_not_taken_for_blank(start):
    firmware = start()
    firmware.flash.write_bytes(damaged := bytes(range(256)) * 16)
    with pytest.raises(DeviceUnavailable, match="storage has failed"):
        firmware(REPORT)
    assert firmware.flash.read_bytes() == damaged


@pytest.mark.parametrize("page", [0, 1])
def test_a_page_of_an_unknown_version_is_a_fault_and_is_left_alone(start, page):
    firmware = start()
    assert firmware(REPORT) == BLANK
    firmware.close()
    flash = bytearray(firmware.flash.read_bytes())
    assert flash[:8] == bytes.fromhex("00000001 fffffffe")
    flash[2048 * page : 2048 * page + 8] = bytes.fromhex("00000002 fffffffd")
    firmware.flash.write_bytes(flash)
    with pytest.raises(DeviceUnavailable, match="storage has failed"):
        firmware(REPORT)
    assert firmware.flash.read_bytes() == flash


def test_a_missing_compiler_gets_a_hint(monkeypatch, tmp_path):
    monkeypatch.setenv("PINFOLD_FIRMWARE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt-get install make"):
        HostBackend(tmp_path)


def test_the_firmware_ends_with_a_command_that_is_killed(built, tmp_path):
    script = (
        "import os, pathlib, sys; from pinfold_backends.firmware.instance import Instance; "
        "held = Instance(*map(pathlib.Path, sys.argv[1:])); held(b''); os.kill(os.getpid(), 9)"
    )
    # The firmware inherits standard error, so the pipe ends only when it has gone.
    ours, theirs = os.pipe()
    command = [sys.executable, "-c", script, built("host"), blank_flash(tmp_path / "flash")]
    assert subprocess.run(command, stderr=theirs, check=False).returncode == -9
    os.close(theirs)
    with open(ours, "rb", buffering=0) as pipe:
        assert select.select([pipe], [], [], 60)[0]
        assert pipe.read(1) == b""


def test_the_solo_library_exports_only_its_entry_points(built):
    command = ["arm-none-eabi-nm", "--extern-only", "--defined-only", "-j", built("solo")]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert set(names) - {"pinfold.o:"} == {"pinfold_boot", "pinfold_receive"}


def test_the_fuzzer_finds_nothing_in_a_short_run(built, tmp_path):
    command = [built("fuzz"), "-seed=1", "-runs=2000"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
