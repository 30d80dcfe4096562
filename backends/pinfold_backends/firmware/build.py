"""Builds the firmware when it is first wanted."""

import hashlib
import logging
import os
import shutil
from pathlib import Path

from pinfold.common.locking import exclusive
from pinfold.errors import InputError
from pinfold_backends.firmware.instance import QEMU
from pinfold_backends.firmware.libraries import BEARSSL, BLST, cache, run

_PACKAGE = Path(__file__).resolve().parent
_CODE = (".c", ".h", ".ld")
EMULATOR = {QEMU: QEMU}
_HOST = {"cc": "gcc"}
# The host's compiler builds the program that works out the table of P-256 points.
_ARM = _HOST | {"arm-none-eabi-gcc": "gcc-arm-none-eabi libnewlib-arm-none-eabi"}

# For each target: the file that it makes, and its compilers with their Debian packages.
TARGETS = {
    "host": ("hsm-host", _HOST),
    "host-test": ("hsm-host-test", _HOST),
    "host-sanitized": ("hsm-host-sanitized", _HOST),
    "qemu": ("hsm-qemu.elf", _ARM),
    "qemu-test": ("hsm-qemu-test.elf", _ARM),
    "solo": ("libpinfold.a", _ARM),
    "fuzz": ("hsm-fuzz", _HOST | {"clang": "clang libclang-rt-dev"}),
}


def sources() -> Path:
    """A wheel has them inside this package, and a checkout at its top."""
    packaged = _PACKAGE / "firmware_shim"
    return packaged if packaged.is_dir() else _PACKAGE.parents[2] / "firmware_shim"


def missing_tool(tools: dict[str, str]) -> str | None:
    if os.name != "posix":
        return "the firmware is built and run only on Linux and macOS"
    for tool, packages in tools.items():
        if not shutil.which(tool):
            return f"the firmware needs {tool}; on Debian, run `apt-get install {packages}`"
    return None


def require_tools(*, emulator: bool = False) -> None:
    """Those that it takes to run a firmware which is already built."""
    if hint := missing_tool(EMULATOR if emulator else {}):
        raise InputError(hint)


def missing_for(target: str) -> str | None:
    tools = {"make": "make"} | TARGETS[target][1]
    return missing_tool(tools) or BEARSSL.missing() or BLST.missing()


def build(target: str, source: Path | None = None) -> Path:
    """The target's file, in the cache. `source` may be a changed copy of firmware_shim/."""
    if target not in TARGETS:
        raise InputError(f"unknown target {target!r}; the targets are {', '.join(TARGETS)}")
    require_tools()
    source = source or sources()
    recipe = (source / "Makefile").read_bytes() + bytes(BEARSSL.folder) + bytes(BLST.folder)
    code = [path.read_bytes() for path in sorted(source.rglob("*")) if path.suffix in _CODE]
    libraries = cache() / f"build-{_digest(recipe)}"
    made = libraries / _digest(b"\0".join(code)) / TARGETS[target][0]
    done = made.with_name(f"{target}.done")  # a build that was killed may leave half a file
    if done.exists() and made.exists():
        return made
    if hint := missing_for(target):
        raise InputError(hint)
    cache().mkdir(parents=True, exist_ok=True)
    with exclusive(cache() / "lock"):
        if not (done.exists() and made.exists()):
            logging.getLogger("pinfold").info("building the firmware (%s) in %s", target, cache())
            made.unlink(missing_ok=True)
            if target == "host-test":  # the one made in parts, any of which may be half written
                shutil.rmtree(made.with_name("parts"), ignore_errors=True)
            make(target, source, made.parent, libraries)
            done.touch()
    return made


def make(target: str, source: Path, out: Path, libraries: Path) -> None:
    folders = [f"BEARSSL={BEARSSL.obtain()}", f"BLST={BLST.obtain()}", f"LIBS={libraries}"]
    run("make", *folders, f"OUT={out}", target, cwd=source)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
