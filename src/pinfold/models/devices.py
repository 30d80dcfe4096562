"""Device profiles, which turn a meter's counts into seconds.

The figures are published inputs, from Tables 2 and 7 of the SafetyPin paper.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace

from pinfold.common.display import show
from pinfold.engines.meter import Op


@dataclass(frozen=True)
class Device:
    """A row of Table 2."""

    name: str
    price_usd: float
    multiplications_per_second: float  # on P-256
    storage_kb: int | None
    fips: bool
    measured: tuple[tuple[str, float], ...] = ()  # any fields of `Rates` that are known for it
    kind: str = ""  # for a profile: whether those were measured or modelled
    method: str = ""  # and how

    def __str__(self) -> str:
        return self.name


SOLOKEY = Device("SoloKey", 20, 8, 256, fips=False)
YUBIHSM2 = Device("YubiHSM 2", 650, 14, 126, fips=False)
SAFENET_A700 = Device("SafeNet A700", 18_468, 2_000, 2_048, fips=True)
INTEL_I7 = Device("Intel i7-8569U", 431, 22_338, None, fips=False)
DEVICES = {"solokey": SOLOKEY, "yubihsm2": YUBIHSM2, "safenet-a700": SAFENET_A700}

HID_ROUND_TRIPS = 71.43  # a second, before the authors moved the SoloKey to USB CDC
FLASH_READS = 166_000

# An operation without a rate of its own is taken to be this many times as quick as another.
STAND_INS = {
    "sha_block": ("hmac", 4),
    "ghash_block": ("hmac", 16),
    "bls_hash": ("pairing", 3),
    "bls_multiply": ("pairing", 3),
    "bls_decode": ("pairing", 6),
    "transfer": ("round_trip", 64),
}


@dataclass(frozen=True)
class Seconds:
    public_key: float
    symmetric: float
    io: float

    @property
    def total(self) -> float:
        return self.public_key + self.symmetric + self.io


@dataclass(frozen=True)
class Rates:
    """Operations a second. The defaults are the SoloKey's, from Table 7."""

    pairing: float = 0.43
    ecdsa_verify: float = 5.85
    elgamal_decrypt: float = 6.67
    multiply: float = 7.69
    hmac: float = 2173.91
    aes_block: float = 3703.70
    round_trip: float = 2277.90  # of 32 bytes each way

    # Table 7 lacks these. docs/safetypin-evaluation.md lists what stands in for an unknown one.
    sha_block: float | None = None
    ghash_block: float | None = None
    bls_hash: float | None = None
    bls_multiply: float | None = None
    bls_decode: float | None = None
    slot_key: float | None = None  # multiplications of the generator, made in batches
    transfer: float | None = None  # bytes of long messages

    def in_batches(self) -> "Rates":
        """For making slot keys."""
        return replace(self, multiply=self.slot_key or self.multiply)

    def price(self, counts: Mapping[Op, float]) -> Seconds:
        def n(op: Op) -> float:
            return counts.get(op, 0)

        return Seconds(
            public_key=n(Op.BASE_MUL) / self.multiply
            + n(Op.POINT_MUL) / self.elgamal_decrypt
            + n(Op.ECDSA_VERIFY) / self.ecdsa_verify
            + n(Op.PAIRING) / self.pairing
            + n(Op.BLS_HASH) / self._rate("bls_hash")
            + n(Op.BLS_MUL) / self._rate("bls_multiply")
            + n(Op.BLS_DECODE) / self._rate("bls_decode"),
            symmetric=n(Op.AES_BLOCK) / self.aes_block
            + n(Op.SHA_BLOCK) / self._rate("sha_block")
            + n(Op.GHASH_BLOCK) / self._rate("ghash_block"),
            io=n(Op.ROUND_TRIP) / self.round_trip
            + (n(Op.BYTES_IN) + n(Op.BYTES_OUT)) / self._rate("transfer"),
        )

    def _rate(self, name: str) -> float:
        stand_in, times = STAND_INS[name]
        rate: float = getattr(self, name) or times * getattr(self, stand_in)
        return rate

    def by_phase(self, phases: Mapping[str, Mapping[Op, float]]) -> dict[str, float]:
        return {phase: self.price(counts).total for phase, counts in phases.items()}

    def seconds(self, phases: Mapping[str, Mapping[Op, float]]) -> float:
        return sum(self.by_phase(phases).values())


def rates_of(device: Device) -> Rates:
    """A rate that was not measured is the SoloKey's, scaled by Table 2 as in the paper.

    A profile's link is not scaled, as it is no quicker for having quicker arithmetic behind it.
    """
    scale = device.multiplications_per_second / SOLOKEY.multiplications_per_second
    scaled = {name: rate * scale for name, rate in asdict(Rates()).items() if rate}
    if device.kind:
        del scaled["round_trip"]
    return Rates(**scaled | dict(device.measured))


def origin_of_rates(device: Device) -> Iterator[str]:
    """Sentences that say which rates are the device's own, and what stands in for the others."""
    own = dict(device.measured)
    if not own:
        if device != SOLOKEY:
            yield "The device's times are the SoloKey's, scaled by its rate of multiplications."
        return
    missing = {name: rate for name, rate in asdict(Rates()).items() if name not in own}
    if device.kind:
        which = f" of {', '.join(own)}" if len(missing) >= len(own) else ""
        but = ", apart from those filled in" if missing and not which else ""
        yield f"The device's rates{which} are {device.kind}{but}. {device.method}".strip()
        if missing.pop("round_trip", None):
            yield "Filled in with the SoloKey's own rate: round_trip."
    if scaled := [name for name, rate in missing.items() if rate]:
        scale = device.multiplications_per_second / SOLOKEY.multiplications_per_second
        yield f"Filled in with the SoloKey's rates, times {show(scale)}: {', '.join(scaled)}."
    if assumed := [name for name, rate in missing.items() if not rate]:
        yield f"Filled in as assumed multiples of other rates: {', '.join(assumed)}."


def multiplication_seconds(device: Device, counts: Mapping[Op, float]) -> float:
    """For a device of which only Table 2's one rate is known."""
    multiplications = counts.get(Op.BASE_MUL, 0) + counts.get(Op.POINT_MUL, 0)
    return multiplications / device.multiplications_per_second
