"""What `pinfold device bench` found, and the device file that it becomes."""

import json
from dataclasses import dataclass, fields
from typing import Literal

from pinfold.common.user_files import VERSION
from pinfold.models.devices import FLASH_READS, HID_ROUND_TRIPS, Rates

_SOLOKEY = Rates()

# Each row's title, and the SoloKey's rate if Table 7 has one.
ROWS: dict[str, tuple[str, float | None]] = {
    "pairing": ("Pairing", _SOLOKEY.pairing),
    "ecdsa_verify": ("ECDSA verification", _SOLOKEY.ecdsa_verify),
    "elgamal_decrypt": ("ElGamal decryption", _SOLOKEY.elgamal_decrypt),
    "multiply": ("P-256 multiplication", _SOLOKEY.multiply),
    "hmac": ("HMAC-SHA256", _SOLOKEY.hmac),
    "aes_block": ("AES-128 block", _SOLOKEY.aes_block),
    "hid_round_trip": ("Round trip, USB HID", HID_ROUND_TRIPS),
    "round_trip": ("Round trip, USB CDC", _SOLOKEY.round_trip),
    "flash_read": ("Flash read", FLASH_READS),
    "sha_block": ("SHA-256 block", None),
    "ghash_block": ("GHASH block", None),
    "bls_hash": ("Hash to BLS12-381", None),
    "bls_multiply": ("BLS12-381 multiplication", None),
    "bls_decode": ("BLS12-381 decoding", None),
    "slot_key": ("Slot key, in a batch", None),
    "transfer": ("Byte of a long message", None),
    "flash_write": ("Flash write", None),
}


@dataclass(frozen=True)
class Reading:
    operation: str  # a key of ROWS
    kind: Literal["measured", "modelled", "not-measured"] = "not-measured"
    per_second: float | None = None
    low: float | None = None  # the slowest batch, if it was timed
    high: float | None = None
    instructions: float | None = None  # which are measured, even if the rate is modelled
    note: str = ""


@dataclass(frozen=True)
class Profile:
    name: str
    price_usd: float
    kind: Literal["measured", "modelled"]
    firmware: str
    method: str
    machine: str
    date: str
    readings: list[Reading]

    def rates(self) -> dict[str, float]:
        """Those that the models use."""
        found = {each.operation: each.per_second for each in self.readings}
        return {f.name: rate for f in fields(Rates) if (rate := found.get(f.name))}

    def instructions(self) -> dict[str, float]:
        return {r.operation: r.instructions for r in self.readings if r.instructions}

    def settings(self) -> dict[str, object]:
        """As `read_device` takes them."""
        origin = {
            name: getattr(self, name) for name in ("kind", "firmware", "method", "machine", "date")
        }
        return {
            "name": self.name,
            "price_usd": self.price_usd,
            "rates": self.rates(),
            "spread": {r.operation: [r.low, r.high] for r in self.readings if r.low},
            "instructions": self.instructions(),
            "origin": origin,
        }

    def toml(self) -> str:
        lines = [f"version = {VERSION}"]
        for name, value in self.settings().items():
            if not isinstance(value, dict):
                lines.append(f"{name} = {_value(value)}")
            elif value:
                lines += ["", f"[{name}]  # {_TABLES[name]}"]
                lines += [f"{key} = {_value(each)}" for key, each in value.items()]
        return "\n".join(lines) + "\n"


_TABLES = {
    "rates": "a second",
    "spread": "the slowest and the fastest batch",
    "instructions": "of one operation",
    "origin": "of these rates",
}


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return f"{value:.0f}" if value >= 1e5 else f"{value:.6g}"
    return json.dumps(value, ensure_ascii=False)
