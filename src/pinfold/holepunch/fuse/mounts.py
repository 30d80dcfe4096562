"""The system's table of mounts, and `fusermount`, which changes it for an ordinary user."""

import os
import re
import socket
import subprocess
import sys
from dataclasses import dataclass
from errno import ECONNABORTED, ENOTCONN
from pathlib import Path
from shutil import which
from urllib.parse import quote, unquote_to_bytes

from pinfold.errors import InputError, Refused

_SUBTYPE = "holepunch"
_TABLE, _DEVICE = Path("/proc/self/mountinfo"), "/dev/fuse"


@dataclass(frozen=True)
class Mount:
    store: Path
    point: Path
    owner: int

    @property
    def is_stale(self) -> bool:
        """Whether its process has died."""
        try:
            os.statvfs(self.point)
        except OSError as error:
            return error.errno in (ENOTCONN, ECONNABORTED)
        return False


def lacking() -> str | None:
    """What this machine needs in order to mount."""
    if sys.platform != "linux":
        return "Linux; the Python API works without it"
    if _program() is None:
        return "fusermount3; on Debian: apt install fuse3"
    if not os.access(_DEVICE, os.R_OK | os.W_OK):
        return f"access to {_DEVICE}; in a container: --device {_DEVICE} --cap-add SYS_ADMIN"
    return None


def check_available() -> None:
    if need := lacking():
        raise InputError(f"mounting needs {need}")


def find(place: Path) -> Mount | None:
    """The mount that is at this place, or is of the store there."""
    place = real(place)
    for mount in reversed(_listed()):
        if place == mount.point or (place == mount.store and _is_trusted(mount)):
            return mount
    return None


def attach(store: Path, point: Path, *, allow_other: bool) -> int:
    """Mounts, and returns the open /dev/fuse on which the requests arrive."""
    options = [f"fsname={quote(bytes(store))}", f"subtype={_SUBTYPE}", "default_permissions"]
    options += ["noatime", "nodev", "nosuid", *["allow_other"] * allow_other]
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            _fusermount("mount on", point, "-o", ",".join(options), channel=theirs.fileno())
        device = socket.recv_fds(ours, 1, 1)[1][0]
    os.set_inheritable(device, False)
    return device


def detach(point: Path, *, even_if_busy: bool = False) -> None:
    _fusermount("unmount", point, "-uz" if even_if_busy else "-u")


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, it never fails."""
    return Path(os.path.realpath(path))


def _listed() -> list[Mount]:
    found = []
    for line in _TABLE.read_bytes().splitlines() if _TABLE.exists() else []:
        mine, _, shared = line.partition(b" - ")
        (root, point), (kind, source, options) = mine.split(b" ")[3:5], shared.split(b" ")[:3]
        owner = re.search(rb"user_id=(\d+)", options)
        if kind == f"fuse.{_SUBTYPE}".encode() and root == b"/" and owner:
            point = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), point)
            places = (Path(os.fsdecode(path)) for path in (unquote_to_bytes(source), point))
            found.append(Mount(next(places), next(places), int(owner[1])))
    return found


def _is_trusted(mount: Mount) -> bool:
    """Anyone can name a mount after another's store, and would then be sent its password."""
    return mount.owner in (0, os.getuid()) or (
        mount.store.exists() and mount.owner == mount.store.stat().st_uid
    )


def _program() -> str | None:
    return which("fusermount3") or which("fusermount")


def _fusermount(action: str, point: Path, *options: str, channel: int | None = None) -> None:
    check_available()
    done = subprocess.run(
        [str(_program()), *options, "--", point],
        env=os.environ | ({} if channel is None else {"_FUSE_COMMFD": str(channel)}),
        pass_fds=[] if channel is None else [channel],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        cause = os.fsdecode(done.stderr).strip().rpartition(": ")[2]
        raise Refused(f"cannot {action} {point}: {cause}")
