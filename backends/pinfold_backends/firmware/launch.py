"""A single firmware on a blank flash, for the commands that examine one device."""

import os
from pathlib import Path

from pinfold.errors import InputError
from pinfold.hardware.targets import BUILT_IN
from pinfold_backends.firmware.build import build, require_tools
from pinfold_backends.firmware.instance import Instance, blank_flash

_ELF, _ARM = b"\x7fELF\1\1", b"\x28\0"  # 32 bits and little-endian; then the machine, at byte 18


def launch(target: str, folder: Path, test_build: bool, timeout: float) -> Instance:
    """`target` is `host`, `qemu` or the path of a file."""
    require_tools(emulator=target == "qemu" or Path(target).suffix == ".elf")
    if target in BUILT_IN:
        image = build(f"{target}-test" if test_build else target)
    else:
        image = _runnable(Path(target))
    name = f"the firmware {target}"
    return Instance(image, blank_flash(folder / "flash"), name=name, timeout=timeout, alone=True)


def _runnable(image: Path) -> Path:
    try:
        with image.open("rb") as file:
            header = file.read(20)
    except OSError as error:
        raise InputError(f"cannot read {image}: {error.strerror}") from None
    for_arm = header.startswith(_ELF) and header[18:] == _ARM
    if image.suffix == ".elf":
        if not for_arm:
            raise InputError(f"{image} is not an image for a Cortex-M4")
    elif not os.access(image, os.X_OK):
        raise InputError(f"{image} cannot be run: it is not executable, and is not named .elf")
    elif not header.startswith((b"\x7fELF", b"#!", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
        raise InputError(f"{image} cannot be run: it is neither a program nor a script")
    return image
