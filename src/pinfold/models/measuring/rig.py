"""The devices of a backend, lent out blank for one measurement at a time."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

from pinfold.common.numbers import counted
from pinfold.common.temporary import temporary_folder
from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.layout import Layout
from pinfold.hardware.link import Link
from pinfold.hardware.mixed import MixedBackend, discard
from pinfold.hardware.registry import missing_for
from pinfold.hardware.targets import is_emulated
from pinfold.safetypin.folder import connector

# For a backend that is named without a count. The paper had 100 keys.
_DEVICES = {"sim": 100, "swtpm": 100, "firmware": 100, "solokey": 100, "pkcs11": 16, "tpm": 1}
_FEW = 8
PROGRAMS = {"sim", "swtpm", "firmware", "qemu", "pkcs11"}  # the last until it is given a module
_KEYS, _PORTS = "solokey", "PINFOLD_SOLOKEY_PORTS"


class Rig:
    """Nothing wipes a key. So with any in the fleet, each device is lent only once."""

    def __init__(self, backend: str) -> None:
        layout = Layout.parse(backend)
        for kind in layout.kinds:
            if hint := missing_for(kind.name):
                raise InputError(hint)
        sizes = [group.count or _DEVICES.get(group.kind.name, _FEW) for group in layout.groups]
        self._layout, self.names = layout.fitted(sum(sizes)), [k.name for k in layout.kinds]
        self.single_use = _KEYS in self.names
        self.may_use_up_keys = False
        # In this order, the first few are always a fair mix of the groups.
        places = [at / size for size in sizes for at in range(size)]
        self._seats = sorted(range(len(places)), key=places.__getitem__)
        self._lent = False

    def __str__(self) -> str:
        return self._layout.summary

    @property
    def emulated(self) -> bool:
        """Whether every device is known to be a program on this machine."""
        for kind in self._layout.kinds:
            if kind.name == _KEYS:
                if not _keys_are_emulated():
                    return False
            elif kind.name not in PROGRAMS or kind.settings:
                return False
        return True

    def available(self) -> int:
        """The devices that can still be lent. Looking for blank keys changes nothing on them."""
        if self.single_use:
            with self._opened() as devices:
                self._seats = self._blank_among(devices)
        return len(self._seats)

    @contextmanager
    def lend(self, count: int) -> Iterator[list[Link]]:
        seats = self._seats[:count]
        if self.single_use:
            self._check_consent()
            self._seats, self._lent = self._seats[count:], True
        with self._opened() as devices:
            for seat in seats:
                devices.provision(seat)
            yield list(map(connector(devices, "fast"), seats))

    def _check_consent(self) -> None:
        if not (self.may_use_up_keys or _keys_are_emulated()):
            keys = sum(self._layout.kind_of(seat).name == _KEYS for seat in self._seats)
            raise InputError(
                f"measuring would enrol up to {counted(keys, 'blank key')}, which only reflashing "
                "undoes; add --use-up-keys to allow it"
            )

    def _blank_among(self, devices: MixedBackend) -> list[int]:
        seats, keys, exhausted = [], 0, False
        for seat in self._seats:
            if self._layout.kind_of(seat).name != _KEYS:
                seats.append(seat)
            elif not exhausted:
                try:
                    devices.provision(seat)
                except DeviceUnavailable:
                    if not (keys or self._lent):
                        raise
                    exhausted = True
                else:
                    seats.append(seat)
                    keys += 1
        return seats

    @contextmanager
    def _opened(self) -> Iterator[MixedBackend]:
        with temporary_folder() as folder:
            try:
                with closing(MixedBackend(folder, self._layout)) as devices:
                    yield devices
            finally:
                discard(folder, self._layout)


def _keys_are_emulated() -> bool:
    ports = os.environ.get(_PORTS, "").split()
    return bool(ports) and all(map(is_emulated, ports))
