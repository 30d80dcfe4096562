"""Fleets whose devices run in this process, and keep their anchors in TPMs."""

import os
import stat
from pathlib import Path

from pinfold.common.files import remove_tree, sync_folder
from pinfold.errors import InputError
from pinfold.hardware.device_files import check_claimed, device_files
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Program
from pinfold_backends.swtpm.anchor import TpmAnchor
from pinfold_backends.swtpm.channels import DeviceFile, Emulator
from pinfold_backends.swtpm.claim import release, stake
from pinfold_backends.swtpm.commands import Tpm

OWNER_PASSWORD = "PINFOLD_TPM_OWNER_PASSWORD"
_MAX_PASSWORD = 64  # bytes, as in the largest digest
_NO_DEVICE_FILE = "the tpm backend needs Linux, where a TPM is a device file"


class SwtpmBackend:
    """One swtpm for each device, started when it is first wanted and again after it dies."""

    caveat = (
        "swtpm keeps its state in a plain file on this disk, which can be copied or rolled back; "
        "it does not wipe an erased key, and a power cut may undo its last writes"
    )

    def __init__(self, folder: Path) -> None:
        if hint := self.missing():
            raise InputError(hint)
        self._folder = folder
        self._emulators: dict[int, Emulator] = {}

    @staticmethod
    def missing() -> str | None:
        return Emulator.missing()

    def provision(self, index: int) -> None:
        self.emulator(index).close()
        remove_tree(self._home(index))
        self._home(index).mkdir(mode=0o700)
        stake(Tpm(self.emulator(index)), self._home(index) / "claim")
        sync_folder(self._folder)

    def connect(self, index: int, program: Program) -> Link:
        return program(TpmAnchor(Tpm(self.emulator(index)), self._home(index) / "claim"))

    def emulator(self, index: int) -> Emulator:
        return self._emulators.setdefault(index, Emulator(self._home(index)))

    def close(self) -> None:
        for emulator in self._emulators.values():
            Tpm(emulator).shut_down()
            emulator.close()

    def _home(self, index: int) -> Path:
        return self._folder / f"{index:04d}.swtpm"


class TpmBackend:
    """Every device has indices of its own in the one TPM at `path`."""

    caveat = (
        "a TPM keeps an HSM's two P-256 keys inside, but the HSM runs in this process, its other "
        "keys cross the bus in the clear, and whoever has both the TPM and this folder can use "
        "them all"
    )

    def __init__(self, folder: Path, *, path: Path) -> None:
        if os.name != "posix":
            raise InputError(_NO_DEVICE_FILE)
        password = os.fsencode(os.environ.get(OWNER_PASSWORD, ""))
        if len(password) > _MAX_PASSWORD:
            raise InputError(f"{OWNER_PASSWORD} is over a TPM's limit of {_MAX_PASSWORD} bytes")
        self._folder, self._path, self._device = folder, path, DeviceFile(path)
        self._tpm = Tpm(self._device, password)

    @staticmethod
    def missing() -> str | None:
        if os.name != "posix":
            return _NO_DEVICE_FILE
        found = sorted(Path("/dev").glob("tpmrm*"))
        if not found:
            return "this machine shows no TPM 2.0; the swtpm backend emulates one"
        if not any(os.access(path, os.R_OK | os.W_OK) for path in found):
            return f"you may not use {found[0]}; on Debian, join the group tss"
        return None

    def provision(self, index: int) -> None:
        _check_device(self._path)  # here it is bad input, and later an outage
        stake(self._tpm, self._claim_file(index))

    def connect(self, index: int, program: Program) -> Link:
        check_claimed(self._claim_file(index))
        return program(TpmAnchor(self._tpm, self._claim_file(index)))

    def discard(self, first: int = 0) -> int:
        return sum(release(self._tpm, path) for path in device_files(self._folder, "tpm", first))

    def close(self) -> None:
        self._device.close()

    def _claim_file(self, index: int) -> Path:
        return self._folder / f"{index:04d}.tpm"


def _check_device(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise InputError(f"the TPM {path}: {error.strerror}") from None
    if not stat.S_ISCHR(mode):
        raise InputError(f"the TPM {path}: it is not a character device")
