"""Finding keys by their USB id."""

import pytest
import usb.core
from serial.tools.list_ports_common import ListPortInfo

from pinfold.hardware import discovery
from pinfold.hardware.discovery import Attached
from pinfold.safetypin.published.emulated_usb import PRODUCT, EmulatedBus, EmulatedKey

ON_SERIAL = Attached("ttyACM1", "0-2.1", "Solo", "AB")


class Hub(EmulatedBus):
    def get_device_descriptor(self, key):
        descriptor = super().get_device_descriptor(key)
        descriptor.port_numbers = (2, descriptor.address)
        return descriptor


@pytest.fixture(autouse=True)
def ports(monkeypatch):
    """A key, and a modem by the same maker."""
    key, modem = ListPortInfo("ttyACM1"), ListPortInfo("ttyACM0")
    key.vid, key.pid, modem.vid, modem.pid = 0x0483, 0xA2CA, 0x0483, 0x5740
    key.location, key.product, key.serial_number = "0-2.1:1.1", "Solo", "AB"
    monkeypatch.setattr(discovery.list_ports, "comports", lambda: [modem, key])


def test_each_key_is_listed_once_even_if_serial_numbers_clash():
    bus = Hub([EmulatedKey(None, "AB"), EmulatedKey(None, "AB")])
    assert discovery.attached(bus) == [ON_SERIAL, Attached(None, "0-2.2", PRODUCT, "AB")]


def test_a_key_that_may_not_be_opened_is_still_listed():
    class Forbidden(Hub):
        def open_device(self, key):
            raise usb.core.USBError("Access denied")

    bus = Forbidden([EmulatedKey(None), EmulatedKey(None)])
    assert discovery.attached(bus)[1] == Attached(None, "0-2.2", None, None)


@pytest.mark.parametrize("library", [None, "libusb-1.0.so.0"])
def test_the_install_hint_is_given_only_if_libusb_is_missing(monkeypatch, caplog, library):
    def find(**_):
        raise usb.core.NoBackendError

    monkeypatch.setattr(usb.core, "find", find)
    monkeypatch.setattr(discovery, "find_library", lambda _: library)
    assert discovery.attached() == [ON_SERIAL]
    assert ("apt install libusb" in caplog.text) == (library is None)
