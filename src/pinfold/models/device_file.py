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

MAX_NAME = 60
_MAX_METHOD = 300
_FOR_READERS = ("spread", "instructions")  # tables of a profile that no model uses


def _read_name(_: str, given: object) -> str:
    if not isinstance(given, str) or len(given) > MAX_NAME or "Cc" in map(category, given):
        raise InputError(f"a device's name is one line of up to {MAX_NAME} characters")
    return given


def _rate(meaning: str) -> float | None:
    rate: float | None = real(None, 1e-3, 1e12, f"{meaning} a second")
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
    sha_block: float | None = _rate("SHA-256 blocks")
    ghash_block: float | None = _rate("GHASH blocks")
    bls_hash: float | None = _rate("hashes to BLS12-381")
    bls_multiply: float | None = _rate("BLS12-381 multiplications")
    bls_decode: float | None = _rate("BLS12-381 points decoded")
    slot_key: float | None = _rate("slot keys made in batches")
    transfer: float | None = _rate("bytes of long messages")


def read_price(name: str, given: object) -> float:
    """An error calls it `name`."""
    read = _Description.__dataclass_fields__["price_usd"].metadata["read"]
    if (price := read(name, str(given).removeprefix("$"))) is None:
        raise InputError("a device needs a price")
    return float(price)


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
    rates, origin, *_ = (_table(settings, name) for name in ("rates", "origin", *_FOR_READERS))
    given = build(_Description, {**settings, **rates})
    values = asdict(given)
    measured = tuple((f.name, values[f.name]) for f in fields(Rates) if values[f.name])
    speed = given.multiplications_per_second
    for like in ("multiply", "elgamal_decrypt"):
        if speed is None and values[like]:
            speed = values[like] * SOLOKEY.multiplications_per_second / getattr(Rates(), like)
    if given.price_usd is None or speed is None:
        raise InputError("a device needs price_usd and multiplications_per_second")
    return Device(given.name or name, given.price_usd, speed, None, False, measured, *_told(origin))


def _table(settings: dict[str, object], name: str) -> Settings:
    """Takes it out of the settings."""
    if not isinstance(table := settings.pop(name, {}), Mapping):
        raise InputError(f"{name} must be a table, headed [{name}]")
    return tidy(table)


def _told(origin: Settings) -> tuple[str, str]:
    """A profile's kind and method."""
    kind = str(origin.get("kind", "")).strip().lower()
    if kind not in ("", "measured", "modelled"):
        raise InputError(f"kind must be measured or modelled, not {kind!r:.40}")
    return kind, "".join(filter(str.isprintable, str(origin.get("method", ""))))[:_MAX_METHOD]
