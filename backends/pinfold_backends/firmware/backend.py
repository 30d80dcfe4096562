"""A fleet of firmware instances. Each keeps its flash in one file."""

from pathlib import Path

from pinfold.common.files import sync_folder
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Program
from pinfold_backends.firmware.build import (
    EMULATOR,
    build,
    missing_for,
    missing_tool,
    require_tools,
)
from pinfold_backends.firmware.instance import Instance, blank_flash
from pinfold_backends.firmware.launch import launch


class HostBackend:
    caveat = (
        "the firmware runs on this machine, and its flash is a file that can be copied or rolled "
        "back, and in which an erased key may linger"
    )
    target = "host"
    launch = staticmethod(launch)  # how `pinfold.hardware.targets` starts a single device

    def __init__(self, folder: Path) -> None:
        self._folder, self._image = folder, build(self.target)
        self._instances: dict[int, Instance] = {}

    @staticmethod
    def missing() -> str | None:
        return missing_for("host")

    def provision(self, index: int) -> None:
        instance = self._instance(index)
        instance.close()
        blank_flash(instance.flash)
        sync_folder(self._folder)

    def connect(self, index: int, program: Program) -> Link:
        return self._instance(index)

    def close(self) -> None:
        for instance in self._instances.values():
            instance.close()

    def _instance(self, index: int) -> Instance:
        flash = self._folder / f"{index:04d}.flash"
        return self._instances.setdefault(index, Instance(self._image, flash))


class QemuBackend(HostBackend):
    target = "qemu"

    def __init__(self, folder: Path) -> None:
        require_tools(emulator=True)
        super().__init__(folder)

    @staticmethod
    def missing() -> str | None:
        return missing_tool(EMULATOR) or missing_for("qemu")
