"""Folders that hold one party's signing key: the authority's, or an external auditor's."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.encoding import Bytes32, Format
from pinfold.common.locking import exclusive
from pinfold.engines import new_engine
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.errors import InputError
from pinfold.hardware.vault import FolderVault
from pinfold.primitives import elgamal
from pinfold.safetypin.series import MAX_AUDITORS

AUDITOR_LOCK = "auditor.lock"
_SECRET = Format[bytes]("signing key", Bytes32)


def save_secret(folder: Path, party: str, secret: int) -> None:
    FolderVault(folder).write(f"{party}.key", _SECRET.encode(secret.to_bytes(32)))


def load_secret(folder: Path, party: str) -> int:
    data = FolderVault(folder).read(f"{party}.key") if folder.is_dir() else None
    if data is None:
        remedy = "name its folder with --authority" if party == "authority" else "see auditor-key"
        raise InputError(f"{folder} holds no {party}'s key; {remedy}")
    return int.from_bytes(_SECRET.load(data))


def auditor_key(path: str | PathLike[str]) -> str:
    """The public key of the external auditor in this folder. A new or empty folder gets one."""
    folder = Path(path)
    if not (folder / "auditor.key").exists():
        if folder.exists() and (
            not folder.is_dir() or {p.name for p in folder.iterdir()} - {AUDITOR_LOCK}
        ):
            raise InputError(f"{folder} is neither an auditor's folder nor an empty one")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with exclusive(folder / AUDITOR_LOCK):
            if not (folder / "auditor.key").exists():
                save_secret(folder, "auditor", elgamal.secret_key(randomness.system))
    return new_engine().public_key(load_secret(folder, "auditor")).hex()


def parse_auditors(keys: Iterable[str]) -> tuple[bytes, ...]:
    """In one order, so that the same choice is the same policy."""
    parsed = set()
    for key in [keys] if isinstance(keys, str) or not isinstance(keys, Iterable) else keys:
        try:
            parsed.add(Point.decode(bytes.fromhex(key)).encode())
        except (InvalidPoint, TypeError, ValueError):
            raise InputError(
                f"{key!r:.80} is not an auditor's key, as the auditor-key command prints it"
            ) from None
    if len(parsed) > MAX_AUDITORS:
        raise InputError(f"a backup can have {MAX_AUDITORS} auditors")
    return tuple(sorted(parsed))
