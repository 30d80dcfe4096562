"""The published firmware's transports, when things go wrong."""

import os
from contextlib import contextmanager

import pytest
import serial

from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.discovery import usb_devices
from pinfold.safetypin.published import ciphers, hid_reports, serial_frames
from pinfold.safetypin.published.commands import Build, Op
from pinfold.safetypin.published.emulated_usb import EmulatedBus, EmulatedKey
from pinfold.safetypin.published.hid_reports import Command
from pinfold.safetypin.published.hid_twin import SERIAL_BUILD_LIMIT, HidTwin
from pinfold.safetypin.published.host_tree import HostTree
from pinfold.safetypin.published.key import InsecureKey
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin

SHORT = 0.4  # seconds, for a timeout that is meant to run out
PUBLIC = bytes.fromhex("037ae7cc837c3371d328415c9457fafbc50e51357b45d6de0ff751d079f5fde0f9")


class Counting(Twin):
    def __init__(self):
        super().__init__()
        self.ran = []

    def run(self, op, request):
        self.ran.append(op)
        return super().run(op, request)


class Wire:
    """Passes a twin's next replies through `faults`, one each."""

    def __init__(self, kind):
        self.kind, self.twin, self.faults = kind, Counting(), []
        self.device = (SerialTwin if kind == "serial" else HidTwin)(self.twin)

    def __call__(self, packet):
        replies = self.device(packet)
        return self.faults.pop(0)(replies) if replies and self.faults else replies


@contextmanager
def connected(kind, device, **settings):
    if kind == "serial":
        with on_pty(device) as port, InsecureKey.serial(port, timeout=SHORT, **settings) as key:
            yield key
    else:
        with InsecureKey.hid(plug(EmulatedKey(device)), timeout=SHORT, **settings) as key:
            yield key


def plug(emulated):
    return usb_devices(EmulatedBus([emulated]))[0]


@pytest.fixture(params=["serial", "hid"])
def wired(request):
    wire = Wire(request.param)
    with connected(wire.kind, wire) as key:
        key.nothing()
        wire.twin.ran.clear()
        yield wire, key


def test_a_lost_reply_to_a_question_is_asked_for_again(wired):
    wire, key = wired
    wire.faults = [lambda _: []]
    assert key.encryption_key() == PUBLIC
    assert wire.twin.ran == [Op.ENCRYPTION_KEY] * 2


def test_a_puncture_is_never_sent_twice_and_its_late_reply_is_passed_over(wired, rng):
    (wire, key), late = wired, []
    wire.faults = [lambda replies: late.extend(replies) or [], lambda replies: late + replies]
    with pytest.raises(DeviceUnavailable, match=f"{key.name}.*may have been carried out"):
        key.puncture(0, HostTree(key.build, rng).inner_path(0))
    assert key.encryption_key() == PUBLIC
    assert wire.twin.ran == [Op.PUNCTURE, Op.ENCRYPTION_KEY]


def test_a_reply_with_a_gap_is_not_returned(wired):
    wire, key = wired
    wire.faults = [lambda replies: replies[:2] + replies[3:]]
    with pytest.raises(DeviceUnavailable, match="missing"):
        key.start_audit(bytes(32))


def test_a_key_that_was_power_cycled_is_found_again(wired):
    wire, key = wired
    wire.device = Wire(wire.kind).device
    assert key.encryption_key() == PUBLIC


def test_the_wrong_levels_are_named(wired, rng):
    wire, first = wired
    first.close()
    build = Build(levels=20)
    with connected(wire.kind, wire, build=build) as key, pytest.raises(DeviceUnavailable) as error:
        key.puncture(0, HostTree(build, rng).inner_path(0))
    assert ("levels" if wire.kind == "hid" else "no whole answer") in str(error.value)


@pytest.mark.parametrize("kind", ["serial", "hid"])
@pytest.mark.parametrize("answer", [[], [b"debug text\r\n".ljust(64, b".")] * 9])
def test_a_silent_or_babbling_key_is_named(kind, answer):
    with connected(kind, lambda _: answer) as key, pytest.raises(DeviceUnavailable, match=key.name):
        key.encryption_key()


def test_a_busy_or_unplugged_port_is_named():
    with on_pty(SerialTwin(Twin())) as port:
        key = InsecureKey.serial(port)
        with (
            serial.Serial(port, exclusive=True),
            pytest.raises(DeviceUnavailable, match=f"{port}: another program"),
        ):
            key.nothing()
        key.nothing()
    with pytest.raises(DeviceUnavailable, match=f"{port}: it is unplugged"):
        key.nothing()


def test_a_busy_or_unplugged_usb_key_is_named_and_the_kernel_gets_it_back():
    emulated = EmulatedKey(HidTwin(Twin()))
    second = InsecureKey.hid(plug(emulated))
    with InsecureKey.hid(plug(emulated)) as first:
        first.nothing()
        with pytest.raises(DeviceUnavailable, match="USB device 1 on bus 0: another program"):
            second.nothing()
    assert emulated.kernel_driver
    second.nothing()
    emulated.plugged = False
    with pytest.raises(DeviceUnavailable, match="USB device 1 on bus 0: it is unplugged"):
        second.nothing()


def test_stray_bytes_from_another_program_are_outlived():
    with on_pty(SerialTwin(Twin())) as port, InsecureKey.serial(port, timeout=4) as key:
        other = os.open(port, os.O_WRONLY | os.O_NOCTTY)
        os.write(other, b"ATE0\r")
        os.close(other)
        assert key.encryption_key() == PUBLIC


def test_the_serial_counter_wraps_without_a_second_try():
    twin = Counting()
    with on_pty(SerialTwin(twin)) as port, InsecureKey.serial(port) as key:
        for _ in range(300):
            key.nothing()
    assert len(twin.ran) == 300


def test_the_twin_runs_a_serial_request_on_what_its_buffer_holds(engine, rng):
    twin, message = SerialTwin(Twin()), rng(32)
    ciphertext = ciphers.encrypt(engine, PUBLIC, message, rng)
    assert twin(serial_frames.split(Op.NOTHING, 1, b"")[0]) == []  # the wrong counter
    assert twin(serial_frames.split(0x73, 0, ciphertext)[0]) == []
    (reply,) = twin(serial_frames.split(Op.DECRYPT, 0, ciphertext)[1])
    assert reply[5:37] == message
    assert twin(serial_frames.split(0x01, 1, b"")[0]) == serial_frames.split(0x01, 1, b"")


def test_a_bad_tag_echoes_on_serial_and_crashes_hid(rng):
    path = rng(96 * 21)
    with connected("serial", SerialTwin(Twin())) as key:
        assert b"".join(key.decrypt_and_puncture(0, path, bytes(65)))[4:] == path[:1948]
    twin = HidTwin(Twin())
    with connected("hid", twin) as key, pytest.raises(DeviceUnavailable):
        key.decrypt_and_puncture(0, path, bytes(65))
    assert twin.halted


def test_hid_skips_keep_alives_and_reports_errors():
    twin = HidTwin(Twin(), SERIAL_BUILD_LIMIT)

    def slow(report):
        return hid_reports.split(report[:4], Command.KEEP_ALIVE, b"\1") + twin(report)

    with connected("hid", slow) as key:
        assert key.encryption_key() == PUBLIC
        with pytest.raises(DeviceUnavailable, match="too long"):
            key.transfer()


def test_the_hid_twin_polices_its_channels():
    now = [0.0]
    twin = HidTwin(Twin(), clock=lambda: now[0])
    init = hid_reports.split(hid_reports.BROADCAST, Command.INIT, bytes(8))[0]
    one, two = (twin(init)[0][15:19] for _ in range(2))
    ping = hid_reports.split(one, Command.PING, bytes(range(150)))

    def error(*reports):
        (reply,) = [reply for report in reports for reply in twin(report)]
        assert reply[4] == Command.ERROR
        return hid_reports.Error(reply[7]).name

    assert [reply for report in ping for reply in twin(report)] == ping
    assert error(b"none" + ping[0][4:]) == "BAD_CHANNEL"
    assert error(hid_reports.FIRST.pack(one, 0xF0, 0, b"")) == "UNKNOWN_COMMAND"
    assert error(ping[0], ping[2]) == "BAD_SEQUENCE"
    assert error(ping[0], two + ping[0][4:]) == "BUSY"
    now[0] += 1
    assert error(ping[1]) == "TIMED_OUT"


def test_no_report_can_hold_the_bootloader_command():
    with pytest.raises(ValueError, match="not a valid Command"):
        hid_reports.split(bytes(4), 0xD1, b"")
    with pytest.raises(ValueError, match="too long"):
        hid_reports.split(bytes(4), Command.MESSAGE, bytes(59 * 0xD3))


def test_bad_input_never_reaches_the_key(wired):
    wire, key = wired
    for cause, call in {
        "sign takes 32 bytes, not 5": lambda: key.sign(b"short"),
        "an index": lambda: key.puncture(-1, bytes(1920)),
        "group's size": lambda: key.set_parameters(group_size=101),
        "log's key": lambda: key.set_parameters(log_key=b"\2"),
        "levels": lambda: Build(levels=1),
        "timeout": lambda: InsecureKey.serial(key.name, timeout=0),
    }.items():
        with pytest.raises(InputError, match=cause):
            call()
    assert not wire.twin.ran
