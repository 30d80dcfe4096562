"""Finding attached SoloKeys by their USB id. Nothing here sends a key a command.

A Solo with its maker's firmware has the same id, so being found does not make a key an HSM.
"""

import logging
from ctypes.util import find_library
from dataclasses import dataclass
from typing import Any

import usb.core
import usb.util
from serial.tools import list_ports

from pinfold.errors import InputError

VENDOR_ID, PRODUCT_ID = 0x0483, 0xA2CA


@dataclass(frozen=True)
class Attached:
    """What USB says of a key. Ports swap between boots, and old keys share a serial number."""

    port: str | None  # None if its firmware offers only HID
    location: str | None  # the bus, then the socket on each hub
    product: str | None
    serial_number: str | None


def serial_keys() -> list[Attached]:
    """The keys that have a serial port. This needs no libusb."""
    return [
        Attached(p.device, p.location and p.location.partition(":")[0], p.product, p.serial_number)
        for p in sorted(list_ports.comports())
        if (p.vid, p.pid) == (VENDOR_ID, PRODUCT_ID)
    ]


def usb_devices(backend: Any = None) -> list[Any]:
    """pyusb's device for each key. `backend` takes the place of libusb."""
    try:
        found = usb.core.find(
            find_all=True, backend=backend, idVendor=VENDOR_ID, idProduct=PRODUCT_ID
        )
    except usb.core.NoBackendError:
        if find_library("usb-1.0"):  # it is installed, and will not start where there is no bus
            return []
        raise InputError(
            "libusb is missing, so keys without a serial port cannot be seen; install it with: "
            "apt install libusb-1.0-0, or brew install libusb"
        ) from None
    return list(found)


def usb_name(device: Any) -> str:
    return f"USB device {device.address} on bus {device.bus}"


def attached(backend: Any = None) -> list[Attached]:
    """Every key, once. Without libusb it warns, and gives those that have a serial port."""
    keys = serial_keys()
    try:
        devices = usb_devices(backend)
    except InputError as error:
        logging.getLogger("pinfold").warning("warning: %s", error)
        return keys
    listed = {key.location for key in keys if key.location}
    return keys + [_describe(device) for device in devices if _location(device) not in listed]


def _location(device: Any) -> str | None:
    sockets = device.port_numbers
    return f"{device.bus}-{'.'.join(map(str, sockets))}" if sockets else None


def _describe(device: Any) -> Attached:
    try:
        return Attached(None, _location(device), device.product, device.serial_number)
    except (OSError, ValueError):  # reading a string takes permission to open the device
        return Attached(None, _location(device), None, None)
    finally:
        usb.util.dispose_resources(device)
