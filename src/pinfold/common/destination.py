"""An output path that appears whole or not at all, and replaces nothing."""

import shutil
from pathlib import Path

from pinfold.common.files import DISK_FAULTS, partial_path, remove_tree, sync_folder
from pinfold.errors import InputError, Refused


class Destination:
    """Build the output at `staging`, a hidden sibling, and then `publish` it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.staging = partial_path(path)

    def check(self, size: int = 0) -> None:
        """Raises an error unless `size` bytes could be written there now."""
        folder = self.path.parent
        if not folder.is_dir():
            raise InputError(f"cannot write {self.path}: the folder {folder} does not exist")
        self._check_free()
        try:
            self.discard()
            self.staging.mkdir()
            self.staging.rmdir()
        except OSError as error:
            kind = Refused if error.errno in DISK_FAULTS else InputError
            raise kind(f"cannot write in {folder}: {error.strerror}") from None
        if (free := shutil.disk_usage(folder).free) < size:
            raise Refused(f"cannot write {self.path}: it takes {size:,} bytes; {free:,} are free")

    def publish(self) -> None:
        self._check_free()
        self.staging.rename(self.path)
        sync_folder(self.path.parent)

    def discard(self) -> None:
        """Removes what an unfinished run has staged."""
        remove_tree(self.staging)

    def _check_free(self) -> None:
        try:
            self.path.lstat()
        except FileNotFoundError:
            return
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}") from None
        raise InputError(f"{self.path} already exists; name a path that does not")


def fingerprint(path: Path) -> tuple[int, int] | None:
    """Recognises a file or folder after it has been renamed."""
    try:
        found = path.lstat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns // 10**9
