"""The sources of BearSSL and blst: fetched through apt and cargo, checksummed and cached."""

import hashlib
import os
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pinfold.common.temporary import temporary_folder
from pinfold.errors import InputError

_BEARSSL_SHA256 = "102a625bd8f6155260867a50c508df8d8c3f796985dd744df1a68e5cd1a79004"
_BLST_VERSION = "0.3.17"
_BLST_SHA256 = "c20659f9bbee16cbbd2f7393e40ab6309f5a98f76a2eb57a995ec508b72387fe"


def cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PINFOLD_FIRMWARE_CACHE") or base / "pinfold/firmware").absolute()


def run(*command: str | Path, cwd: Path) -> str:
    done = subprocess.run(
        command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise InputError(f"{command[0]} failed: {cause}")
    return done.stdout


def _fetch_bearssl(work: Path) -> Path:
    """From the machine's own mirrors, with private lists, so it needs no root and no deb-src."""
    line = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
    mirrors = run("apt-get", "indextargets", "--format", line, "Origin: Debian", cwd=work)
    (work / "sources.list").write_text("\n".join(sorted(set(mirrors.splitlines()))) + "\n")
    (work / "lists/partial").mkdir(parents=True)
    (work / "parts").mkdir()
    apt = [
        "apt-get",
        f"-oDir::Etc::SourceList={work}/sources.list",
        f"-oDir::Etc::SourceParts={work}/parts",
        f"-oDir::State::Lists={work}/lists",
        f"-oDir::Cache={work}",
    ]
    run(*apt, "update", cwd=work)
    run(*apt, "source", "--download-only", "bearssl", cwd=work)
    for archive in work.glob("bearssl_*.orig.tar.xz"):
        if hashlib.sha256(archive.read_bytes()).hexdigest() == _BEARSSL_SHA256:
            shutil.unpack_archive(archive, work)
            return work / "bearssl-0.6"
    raise InputError("Debian's archive does not have the pinned checksum")


def _fetch_blst(work: Path) -> Path:
    """Cargo checks the crate against the checksum that it writes to its lock file."""
    (work / "Cargo.toml").write_text(
        '[package]\nname = "fetch"\nversion = "0.0.0"\nedition = "2021"\n[workspace]\n'
        f'[lib]\npath = "lib.rs"\n[dependencies]\nblst = "={_BLST_VERSION}"\n'
    )
    (work / "lib.rs").touch()
    run("cargo", "vendor", "--respect-source-config", "crates", cwd=work)
    locked = tomllib.loads((work / "Cargo.lock").read_text())["package"]
    if [crate.get("checksum") for crate in locked if crate["name"] == "blst"] != [_BLST_SHA256]:
        raise InputError("the crate does not have the pinned checksum")
    return work / "crates/blst/blst"


@dataclass(frozen=True)
class Library:
    name: str
    variable: str  # of the environment, for a local copy
    header: str
    tool: str
    fetch: Callable[[Path], Path]

    @property
    def folder(self) -> Path:
        return Path(os.environ.get(self.variable) or cache() / self.name).absolute()

    def missing(self) -> str | None:
        if (self.folder / self.header).is_file():
            return None
        if os.environ.get(self.variable):
            return f"{self.variable} names {self.folder}, which has no {self.header}"
        if shutil.which(self.tool):
            return None
        return f"install {self.tool} to fetch {self.name}, or set {self.variable} to its source"

    def obtain(self) -> Path:
        if not self.folder.exists():
            with temporary_folder(cache()) as work:
                try:
                    self.fetch(work).rename(self.folder)
                except InputError as error:
                    raise InputError(
                        f"cannot fetch {self.name} ({error}); set {self.variable} to its source"
                    ) from None
        return self.folder


BEARSSL = Library("bearssl-0.6", "PINFOLD_BEARSSL", "src/inner.h", "apt-get", _fetch_bearssl)
BLST = Library(f"blst-{_BLST_VERSION}", "PINFOLD_BLST", "bindings/blst.h", "cargo", _fetch_blst)
