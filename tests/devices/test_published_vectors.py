"""The twin and the drivers, against exchanges recorded from the published firmware."""

import pytest
import serial

from pinfold.hardware.discovery import usb_devices
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.emulated_usb import EmulatedBus, EmulatedKey
from pinfold.safetypin.published.hid_driver import HidTransport
from pinfold.safetypin.published.hid_twin import HidTwin
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from support import vectors

CRASH_OVER_HID = ("decrypt with bad tag", "epoch audit")


@pytest.fixture(scope="module")
def recorded():
    return vectors("solokey/published-firmware.json")


def play(key, scenario):
    """Leftover memory is zeros both in the recording and in the twin."""
    for step in scenario["steps"]:
        reply = key.call(Op(int(step["op"], 16)), bytes.fromhex(step["request"]))
        assert reply.hex() == step["response"], (scenario["name"], step["note"])


def joined(frames):
    return bytes.fromhex("".join(frames))


def test_every_command_over_a_pty(recorded):
    steps = [step for scenario in recorded["scenarios"] for step in scenario["steps"]]
    assert {int(step["op"], 16) for step in steps} == set(Op)
    for scenario in recorded["scenarios"]:
        with on_pty(SerialTwin(Twin())) as port, InsecureKey.serial(port) as key:
            play(key, scenario)


def test_the_commands_over_hid(recorded):
    for scenario in recorded["scenarios"]:
        if scenario["name"] not in CRASH_OVER_HID:
            (device,) = usb_devices(EmulatedBus([EmulatedKey(HidTwin(Twin()))]))
            with InsecureKey.hid(device) as key:
                play(key, scenario)


def test_the_serial_frames(recorded):
    """A frame where silence is due would show in the step after it."""
    with on_pty(SerialTwin(Twin())) as name, serial.Serial(name, timeout=10) as port:
        for step in recorded["serial_transcript"]:
            port.write(joined(step["send"]))
            expected = joined(step["receive"])
            assert port.read(len(expected)) == expected, step["note"]


def test_the_twins_hid_reports(recorded):
    twin = HidTwin(Twin())
    for step in recorded["hid_transcript"]:
        replies = [reply.hex() for sent in step["send"] for reply in twin(bytes.fromhex(sent))]
        assert replies == step["receive"], step["note"]


def test_the_drivers_hid_reports(recorded):
    init, *rest = recorded["hid_transcript"]
    commands, twin, sent = [step for step in rest if "op" in step], HidTwin(Twin()), []

    def tapped(report):
        sent.append(report.hex())
        return twin(report)

    (device,) = usb_devices(EmulatedBus([EmulatedKey(tapped)]))
    nonce = joined(init["send"])[7:15]
    with InsecureKey(HidTransport(device, rng=lambda _: nonce)) as key:
        for step in commands:
            key.call(Op(int(step["op"], 16)), bytes.fromhex(step["request"]))
    assert sent == [report for step in (init, *commands) for report in step["send"]]
