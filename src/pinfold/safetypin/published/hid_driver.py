"""The insecure published firmware over USB HID, through pyusb."""

import errno
from contextlib import suppress
from math import ceil
from time import monotonic
from typing import Any

import usb.core
import usb.util

from pinfold.common import randomness
from pinfold.hardware.discovery import usb_name
from pinfold.safetypin.published import hid_reports as hid
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.hid_reports import Command
from pinfold.safetypin.published.transport import DEFAULT_TIMEOUT, OutOfStep, Transport

_ERRORS = {bytes([error]): error.name.lower().replace("_", " ") for error in hid.Error}


class HidTransport(Transport):
    """`device` is one of `discovery.usb_devices()`."""

    def __init__(
        self,
        device: Any,
        timeout: float = DEFAULT_TIMEOUT,
        rng: randomness.Random = randomness.system,
    ) -> None:
        super().__init__(usb_name(device), timeout)
        self._device, self._rng = device, rng
        self._channel = hid.BROADCAST
        self._detached = False

    def _synchronise(self) -> None:
        """Each reply is on its request's channel, so a new channel leaves the late ones behind."""
        with suppress(NotImplementedError):  # only Linux lends an interface out this way
            if self._device.is_kernel_driver_active(hid.INTERFACE):
                self._device.detach_kernel_driver(hid.INTERFACE)
                self._detached = True
        usb.util.claim_interface(self._device, hid.INTERFACE)
        nonce, deadline = self._rng(8), monotonic() + self._timeout
        self._send(hid.BROADCAST, Command.INIT, nonce, deadline)
        while True:
            channel, command, _, data = hid.FIRST.unpack(self._read(deadline))
            if (channel, command, data[:8]) == (hid.BROADCAST, Command.INIT, nonce):
                self._channel = data[8:12]
                return

    def _ask(self, op: Op, request: bytes, reply_size: int) -> bytes:
        deadline = monotonic() + self._timeout
        self._send(self._channel, Command.MESSAGE, hid.apdu(op, request), deadline)
        command, reply = self._receive(deadline)
        if command == Command.ERROR:
            raise OutOfStep(f"it reports a HID error: {_ERRORS.get(reply, reply.hex())}")
        if reply == hid.UNKNOWN_OPCODE:
            raise OutOfStep("it does not run the published firmware")
        if command != Command.MESSAGE or reply[reply_size:] != hid.RAN:
            raise OutOfStep("its reply has the wrong size: it is garbled, or has other levels")
        return reply[:reply_size]

    def _send(self, channel: bytes, command: Command, message: bytes, deadline: float) -> None:
        for report in hid.split(channel, command, message):
            try:
                self._device.write(hid.OUT_ENDPOINT, report, self._milliseconds(deadline))
            except usb.core.USBTimeoutError:
                raise OutOfStep(f"it has taken no input for {self._timeout:g} s") from None

    def _receive(self, deadline: float) -> tuple[int, bytes]:
        report = self._read_own(deadline)
        if not hid.is_first(report):
            raise OutOfStep("part of its reply is missing")
        _, command, size, data = hid.FIRST.unpack(report)
        expected = 0
        while len(data) < size:
            _, sequence, more = hid.NEXT.unpack(self._read_own(deadline))
            if sequence != expected:
                raise OutOfStep("part of its reply is missing")
            data, expected = data + more, expected + 1
        return command, data[:size]

    def _read_own(self, deadline: float) -> bytes:
        while True:
            report = self._read(deadline)
            if report[:4] == self._channel and report[4] != Command.KEEP_ALIVE:
                return report

    def _read(self, deadline: float) -> bytes:
        while True:
            with suppress(usb.core.USBTimeoutError):
                report = self._device.read(hid.IN_ENDPOINT, hid.SIZE, self._milliseconds(deadline))
                return bytes(report).ljust(hid.SIZE, b"\0")

    def _milliseconds(self, deadline: float) -> int:
        """Never 0, which to libusb means no limit."""
        if (left := deadline - monotonic()) <= 0:
            raise OutOfStep(f"no whole answer in {self._timeout:g} s")
        return ceil(1000 * left)

    def _explain(self, error: OSError) -> str:
        if error.errno == errno.EBUSY:
            return "another program is using it"
        return "it is unplugged" if error.errno == errno.ENODEV else str(error.strerror)

    def _release(self) -> None:
        with suppress(OSError):  # an unplugged key has nothing to give back
            usb.util.release_interface(self._device, hid.INTERFACE)
            if self._detached:
                self._detached = False
                self._device.attach_kernel_driver(hid.INTERFACE)
        usb.util.dispose_resources(self._device)
