"""A device by its name, or from a user's TOML file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from unicodedata import category

from pinfold.common.names import unknown
from pinfold.common.settings import Settings, build, real, setting, tidy
from pinfold.common.user_files import read_toml
from pinfold.errors import InputError
from pinfold.models.devices import DEVICES, SOLOKEY, Device, Rates

_MAX_NAME = 60


def _read_name(_: str, given: object) -> str:
    if not isinstance(given, str) or len(given) > _MAX_NAME or "Cc" in map(category, given):
        raise InputError(f"a device's name is one line of up to {_MAX_NAME} characters")
    return given


def _rate(meaning: str) -> float | None:
    rate: float | None = real(None, 1e-3, 1e9, f"{meaning} a second")
    return rate


@dataclass(frozen=True)
class _Description:
    name: str = setting("", _read_name, "text", "by default, the file's")
    price_usd: float | None = real(None, 0.01, 1e7, "the price of one")
    multiplications_per_second: float | None = _rate("P-256 multiplications")
    pairing: float | None = _rate("BLS12-381 pairings")
    ecdsa_verify: float | None = _rate("ECDSA verifications")
    elgamal_decrypt: float | None = _rate("ElGamal decryptions")
    multiply: float | None = _rate("multiplications of the generator")
    hmac: float | None = _rate("HMACs")
    aes_block: float | None = _rate("AES blocks")
    round_trip: float | None = _rate("round trips to the host")


def read_device(_: str, given: object) -> Device:
    """Takes a built-in device's name, the path of a file, or what such a file holds."""
    if isinstance(given, Device):
        return given
    if isinstance(given, Mapping):
        return _described(given, "your device")
    if not isinstance(given, str | PathLike):
        raise InputError(f"a device is a name or a TOML file, not {given!r:.40}")
    for name, device in DEVICES.items():
        if _letters(str(given)) == _letters(name):
            return device
    path = Path(given)
    if not path.suffix and not path.is_file():
        raise unknown("device", str(given), list(DEVICES))
    settings = read_toml(path)
    try:
        return _described(settings, path.stem)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _letters(name: str) -> str:
    return "".join(c for c in name.lower() if c not in " -_")


def _described(settings: Settings, name: str) -> Device:
    settings = tidy(settings)
    rates = settings.pop("rates", {})
    if not isinstance(rates, Mapping):
        raise InputError("rates must be a table, headed [rates]")
    given = build(_Description, {**settings, **rates})
    values = asdict(given)
    measured = tuple((f.name, values[f.name]) for f in fields(Rates) if values[f.name])
    speed = given.multiplications_per_second
    if speed is None and given.multiply:
        speed = given.multiply * SOLOKEY.multiplications_per_second / Rates().multiply
    if given.price_usd is None or speed is None:
        raise InputError("a device needs price_usd and multiplications_per_second")
    return Device(given.name or name, given.price_usd, speed, None, False, measured)
