"""An output path that appears whole or not at all, and replaces nothing."""

import hashlib
import os
import shutil
from pathlib import Path

from pinfold.common.files import remove_tree, sync_folder
from pinfold.errors import InputError


class Destination:
    """Build the output at `staging`, a hidden sibling, and then `publish` it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        name = hashlib.sha256(b"pinfold/staging\0" + os.fsencode(path.name)).hexdigest()[:16]
        self.staging = path.parent / f".pinfold-{name}.partial"

    def check(self, size: int = 0) -> None:
        """Raises InputError unless `size` bytes could be written there now."""
        folder = self.path.parent
        if not folder.is_dir():
            raise InputError(f"cannot write {self.path}: the folder {folder} does not exist")
        self._check_free()
        try:
            self.discard()
            self.staging.mkdir()
            self.staging.rmdir()
        except OSError as error:
            raise InputError(f"cannot write in {folder}: {error.strerror}") from None
        if (free := shutil.disk_usage(folder).free) < size:
            raise InputError(
                f"cannot write {self.path}: it takes {size:,} bytes; {free:,} are free"
            )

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
