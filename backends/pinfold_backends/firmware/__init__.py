"""The C firmware in firmware_shim/, run as a process or under QEMU, behind a pseudo-terminal."""

from pinfold_backends.firmware.backend import HostBackend, QemuBackend

__all__ = ["HostBackend", "QemuBackend"]
