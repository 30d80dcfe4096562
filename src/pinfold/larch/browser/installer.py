"""Puts the extension where a browser can load it, and tells the browser how to start the host."""

import hashlib
import json
import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from pinfold import larch
from pinfold.common.files import real_path, write_durably
from pinfold.errors import InputError

HOST_NAME = "org.pinfold.larch"


class Installation(NamedTuple):
    extension: Path  # the folder to load in the browser
    launcher: Path
    manifest: Path


def install(
    vault: str | os.PathLike[str],
    *,
    profile: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Installation:
    """Joins one browser to one vault. It can be repeated, and it replaces no file.

    `profile` is the browser's user data folder. `out` gets the extension and the host's launcher.
    """
    if os.name != "posix":
        raise InputError("the browser extension can be installed only on Linux and macOS")
    larch.Vault(Path(vault))  # says so, if there is none
    data = _usual_profile() if profile is None else _user_data(real_path(profile))
    folder = data / "pinfold-larch" if out is None else real_path(out)
    paths = Installation(
        extension=folder / "extension",
        launcher=folder / "host",
        manifest=data / "NativeMessagingHosts" / f"{HOST_NAME}.json",
    )
    wanted = {
        paths.extension / file.name: file.read_bytes()
        for file in (files("pinfold.larch.browser") / "extension").iterdir()
    }
    wanted[paths.launcher] = _launcher(real_path(vault))
    wanted[paths.manifest] = _manifest(paths)

    missing = {path: contents for path, contents in wanted.items() if not _holds(path, contents)}
    for path in missing:
        if os.path.lexists(path):
            culprit = paths.extension if path.parent == paths.extension else path
            raise InputError(
                f"{culprit} exists and differs; if it is from an earlier installation, remove it"
            )
    for path, contents in missing.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, [contents])
    paths.launcher.chmod(0o700)
    return paths


def extension_id(folder: Path) -> str:
    """Chromium names an unpacked extension after the hash of its path, in the digits a to p."""
    digits = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32]
    return "".join(chr(ord("a") + int(digit, 16)) for digit in digits)


def _launcher(vault: Path) -> bytes:
    command = [sys.executable, "-P", "-m", "pinfold.larch.browser.host", str(vault)]
    return os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n")


def _manifest(paths: Installation) -> bytes:
    manifest = {
        "name": HOST_NAME,
        "description": "Pinfold's Larch vault",
        "path": str(paths.launcher),
        "type": "stdio",
        "allowed_origins": [f"chrome-extension://{extension_id(paths.extension)}/"],
    }
    try:
        return f"{json.dumps(manifest, indent=2, ensure_ascii=False)}\n".encode()
    except UnicodeError:
        raise InputError("the browser cannot use a folder whose name is not UTF-8") from None


def _holds(path: Path, contents: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(contents) and path.read_bytes() == contents


def _usual_profile() -> Path:
    if sys.platform == "darwin":
        home, names = Path.home() / "Library/Application Support", ("Chromium", "Google/Chrome")
    else:
        home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        names = ("chromium", "google-chrome")
    for name in names:
        if (home / name).is_dir():
            return (home / name).resolve()
    raise InputError(
        f"neither Chromium nor Chrome has a folder in {home}; start one once, or give --profile"
    )


def _user_data(folder: Path) -> Path:
    """The browser's own pages show a profile such as `Default`, and hosts go one level up."""
    is_inner = (folder / "Preferences").exists() and (folder.parent / "Local State").exists()
    return folder.parent if is_inner else folder
