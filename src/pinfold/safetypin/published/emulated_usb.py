"""A pyusb backend whose devices are twins of the insecure published firmware. It is not USB.

It runs the HID driver and pyusb's own code where there is no bus. It shows nothing about libusb,
the kernel or timing.
"""

import errno
from array import array
from collections import deque
from collections.abc import Callable, Iterable
from time import sleep
from types import SimpleNamespace

from usb.backend import IBackend
from usb.core import USBError, USBTimeoutError

from pinfold.hardware.discovery import PRODUCT_ID, VENDOR_ID
from pinfold.safetypin.published import hid_reports as hid

PRODUCT = "Emulated Solo (insecure published firmware)"
_ENGLISH = 0x0409
_STRING, _INTERRUPT = 3, 3


class EmulatedKey:
    def __init__(self, device: Callable[[bytes], list[bytes]], serial_number: str = "0" * 12):
        self.device, self.serial_number = device, serial_number
        self.plugged, self.claimed, self.kernel_driver = True, False, True
        self.unread: deque[bytes] = deque()


class _Descriptor(SimpleNamespace):
    def __getattr__(self, _name: str) -> int:
        return 0  # pyusb copies every field, and uses few


class EmulatedBus(IBackend):  # type: ignore[misc]
    """Pass it as pyusb's `backend`."""

    def __init__(self, keys: Iterable[EmulatedKey]) -> None:
        self._keys = list(keys)

    def enumerate_devices(self) -> list[EmulatedKey]:
        return [key for key in self._keys if key.plugged]

    def get_device_descriptor(self, key: EmulatedKey) -> _Descriptor:
        return _Descriptor(
            idVendor=VENDOR_ID,
            idProduct=PRODUCT_ID,
            iProduct=1,
            iSerialNumber=2,
            bNumConfigurations=1,
            address=self._keys.index(key) + 1,
        )

    def get_configuration_descriptor(self, _key: EmulatedKey, _number: int) -> _Descriptor:
        return _Descriptor(bNumInterfaces=1, bConfigurationValue=1)

    def get_interface_descriptor(
        self, _key: EmulatedKey, interface: int, alternative: int, _configuration: int
    ) -> _Descriptor:
        if interface or alternative:
            raise IndexError("there is one interface")
        return _Descriptor(bInterfaceNumber=hid.INTERFACE, bNumEndpoints=2)

    def get_endpoint_descriptor(self, _key: EmulatedKey, number: int, *_: int) -> _Descriptor:
        address = (hid.OUT_ENDPOINT, hid.IN_ENDPOINT)[number]
        return _Descriptor(bEndpointAddress=address, bmAttributes=_INTERRUPT)

    def open_device(self, key: EmulatedKey) -> EmulatedKey:
        return _plugged(key)

    def close_device(self, _key: EmulatedKey) -> None:
        pass

    def get_configuration(self, _key: EmulatedKey) -> int:
        return 1

    def is_kernel_driver_active(self, key: EmulatedKey, _interface: int) -> bool:
        return _plugged(key).kernel_driver

    def detach_kernel_driver(self, key: EmulatedKey, _interface: int) -> None:
        key.kernel_driver = False

    def attach_kernel_driver(self, key: EmulatedKey, _interface: int) -> None:
        key.kernel_driver = True

    def claim_interface(self, key: EmulatedKey, _interface: int) -> None:
        if key.claimed or key.kernel_driver:
            raise USBError("Resource busy", errno=errno.EBUSY)
        key.claimed = True

    def release_interface(self, key: EmulatedKey, _interface: int) -> None:
        key.claimed = False

    def intr_write(
        self, key: EmulatedKey, _endpoint: int, _interface: int, data: "array[int]", _timeout: int
    ) -> int:
        _plugged(key).unread.extend(key.device(bytes(data)))
        return len(data)

    def intr_read(
        self, key: EmulatedKey, _endpoint: int, _interface: int, into: "array[int]", timeout: int
    ) -> int:
        if not _plugged(key).unread:
            sleep(timeout / 1000)
            raise USBTimeoutError("Operation timed out", errno=errno.ETIMEDOUT)
        return _fill(into, key.unread.popleft())

    def ctrl_transfer(
        self,
        key: EmulatedKey,
        _kind: int,
        _request: int,
        value: int,
        _index: int,
        into: "array[int]",
        _timeout: int,
    ) -> int:
        """Only requests for strings. String 0 lists the languages."""
        text = (chr(_ENGLISH), PRODUCT, key.serial_number)[value & 0xFF].encode("utf-16-le")
        return _fill(into, bytes([2 + len(text), _STRING]) + text)


def _plugged(key: EmulatedKey) -> EmulatedKey:
    if not key.plugged:
        raise USBError("No such device", errno=errno.ENODEV)
    return key


def _fill(into: "array[int]", data: bytes) -> int:
    into[: len(data)] = array("B", data)
    return len(data)
