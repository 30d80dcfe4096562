"""The small files by which a backend finds its devices."""

import os
from pathlib import Path
from typing import TypeVar

from pinfold.common.encoding import Format
from pinfold.common.limited import read_limited
from pinfold.errors import DeviceUnavailable, StoreDamaged

T = TypeVar("T")


def load_device_file(form: Format[T], path: Path) -> T:
    """A file that is lost or damaged costs its own device, and not the fleet."""
    try:
        return form.load(read_limited(path, form.limit))
    except OSError as error:
        raise DeviceUnavailable(f"{path}: {error.strerror}") from None
    except StoreDamaged:
        raise DeviceUnavailable(f"{path} is damaged") from None


def check_claimed(path: Path) -> None:
    """For a device in a TPM or on a token, whose file goes when its room is released."""
    if not os.path.lexists(path):
        raise DeviceUnavailable(f"its room was released, or its file {path} is lost")


def device_files(folder: Path, suffix: str, first: int) -> list[Path]:
    """Those of the devices from number `first` on."""
    found = sorted(folder.glob(f"*.{suffix}"))
    return [path for path in found if path.stem.isdecimal() and int(path.stem) >= first]
