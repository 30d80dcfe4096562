"""A SoftHSM token that belongs to one fleet or service, and lies in its folder."""

import os
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.encoding import Format
from pinfold.common.files import remove_tree, write_durably
from pinfold.errors import InputError
from pinfold.hardware.device_files import load_device_file

LABEL = "pinfold"
HINT = (
    "SoftHSM is not installed; on Debian: apt install softhsm2"
    if os.name == "posix"
    else "Pinfold uses SoftHSM only on Linux and macOS"
)

_LIBRARIES = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/opt/homebrew/lib")
_MAX_PATH = 900  # SoftHSM reads lines of 1,024 bytes
_PIN = Format[str]("PIN of a SoftHSM token", str)


def find_module() -> Path | None:
    libraries = _LIBRARIES if os.name == "posix" else ()
    paths = (Path(library, "softhsm", "libsofthsm2.so") for library in libraries)
    return next((path for path in paths if path.is_file()), None)


class Home:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._tokens, self._pin = self._folder / "tokens", self._folder / "pin"
        self.configuration = self._folder / "softhsm2.conf"
        path = os.fsencode(self._tokens)
        if len(path) > _MAX_PATH or set(path) & set(b"#=\r\n"):
            raise InputError(
                f"SoftHSM cannot use a folder whose path has #, = or over {_MAX_PATH} bytes"
            )

    def is_complete(self) -> bool:
        return self._pin.exists()

    def begin(self) -> str:
        """Makes an empty home, over what an interrupted setup left. Returns a new PIN."""
        remove_tree(self._folder)
        self._folder.mkdir(mode=0o700)
        self._tokens.mkdir(mode=0o700)
        self.configure()
        return randomness.system(16).hex()

    def complete(self, pin: str) -> None:
        write_durably(self._pin, [_PIN.encode(pin)])

    def pin(self) -> str:
        return load_device_file(_PIN, self._pin)

    def configure(self) -> None:
        """The file names its own folder, which may have been moved or copied."""
        wanted = b"directories.tokendir = %s\nlog.level = ERROR\n" % os.fsencode(self._tokens)
        if not self.configuration.exists() or self.configuration.read_bytes() != wanted:
            write_durably(self.configuration, [wanted])
