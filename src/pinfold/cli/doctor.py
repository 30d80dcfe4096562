"""`pinfold doctor`."""

from collections.abc import Iterator
from dataclasses import dataclass

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table

# For each: the programs of which any will do, and the Debian packages.
_PROGRAMS = {
    "C compiler": (("cc", "gcc", "clang"), "gcc libc6-dev"),
    "Arm toolchain": (("arm-none-eabi-gcc",), "gcc-arm-none-eabi libnewlib-arm-none-eabi"),
    "QEMU": (("qemu-system-arm",), "qemu-system-arm"),
}


@dataclass(frozen=True)
class _Finding:
    kind: str
    name: str
    available: bool
    hint: str | None


def doctor(json: JsonFlag = False) -> None:
    """List what this machine can run, and what to install for the rest. Opens no device."""
    findings = [_Finding(kind, name, hint is None, hint) for kind, name, hint in _examine()]
    if json:
        print_json(findings)
        return
    rows = [(f.kind, f.name, "yes" if f.available else "no", f.hint or "") for f in findings]
    print_table(("Kind", "Name", "Ready", "What it needs"), rows)


def _examine() -> Iterator[tuple[str, str, str | None]]:
    from ctypes.util import find_library
    from shutil import which

    from pinfold.common.extras import EXTRAS, lacking
    from pinfold.hardware.registry import backend_names, missing_for
    from pinfold.holepunch.fuse import mounts

    for name in backend_names():
        yield "backend", name, missing_for(name)
    for name in EXTRAS:
        yield "extra", name, lacking(name)
    for name, (programs, packages) in _PROGRAMS.items():
        yield "tool", name, None if any(map(which, programs)) else _on_debian(packages)
    yield "tool", "libusb", None if find_library("usb-1.0") else _on_debian("libusb-1.0-0")
    yield "tool", "FUSE", mounts.lacking()


def _on_debian(packages: str) -> str:
    return f"on Debian: apt install {packages}"
