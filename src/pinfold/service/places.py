"""Where a service is: in a folder, or at a URL."""

from os import PathLike
from os.path import expanduser
from pathlib import Path

from pinfold.common.files import real_path
from pinfold.errors import InputError
from pinfold.service import require_extra

Place = str | PathLike[str]


def is_url(place: Place) -> bool:
    return isinstance(place, str) and "://" in place


def address_of(place: Place, what: str = "a store") -> str:
    """One spelling for each folder or URL."""
    if not isinstance(place, str | PathLike) or not str(place).strip() or "\0" in str(place):
        raise InputError(f"{what} is a folder or a URL")
    if not is_url(place):
        return str(real_path(expanduser(place)))
    require_extra()
    from pinfold.service.caller import canonical_url

    return canonical_url(str(place))


def folder_of(place: Place, what: str) -> Path:
    if is_url(place):
        raise InputError(f"{what} is a folder, not a URL")
    return Path(address_of(place, what))


def authority_in(ca_file: Place | None) -> str:
    if ca_file is None:
        return ""
    require_extra()
    from pinfold.service.caller import read_authority

    return read_authority(Path(ca_file))
