"""What `--set` can change. The defaults are the paper's, apart from those from `seed` on."""

from dataclasses import dataclass

from pinfold.common.settings import flag, power_of_two, real, setting, whole
from pinfold.errors import InputError
from pinfold.models.device_file import read_device
from pinfold.models.devices import SAFENET_A700, SOLOKEY, YUBIHSM2, Device, Rates
from pinfold.models.measuring.campaign import Campaign, read_backend

_TABLE_7 = Rates()


@dataclass(frozen=True)
class Inputs:
    hsms: int = whole(3100, 128, 100_000, "HSMs in the fleet, N")
    cluster: int = whole(40, 2, 255, "HSMs that share one backup, n")
    threshold: int | None = whole(None, 1, 255, "shares that open it, t; half of n unless set")
    guesses: int = whole(1, 1, 100, "PIN guesses for each user, K")
    pins: int = whole(10**6, 100, 10**12, "possible PINs")
    f_secret: float = real(1 / 16, 0.001, 0.3, "fraction of HSMs that may be stolen")
    f_live: float = real(1 / 64, 1e-6, 0.5, "fraction of HSMs that may be down")
    slots: int = power_of_two(2**21, 2**4, 2**28, "slots in a puncturable key, M")
    slots_per_tag: int = whole(5, 1, 16, "slots deleted by one puncture, k")
    recoveries_per_year: float = real(1e9, 1, 1e13, "the load; each user recovers once a year")
    log_entries: int = whole(10**8, 10**6, 10**12, "entries in the log")
    insertions: int = whole(10_000, 100, 50_000, "entries added by one log update")
    epoch_seconds: float = real(600, 1, 1e7, "time between log updates")
    audit_chunks: int = whole(128, 1, 1024, "chunks that an HSM audits, C, as the text has it")
    prototype_chunks: int = whole(92, 1, 1024, "the same, as the prototype has it")
    pairing_rate: float = real(_TABLE_7.pairing, 1e-3, 1e12, "SoloKey: pairings a second")
    ecdsa_rate: float = real(_TABLE_7.ecdsa_verify, 1e-3, 1e12, "SoloKey: ECDSA checks a second")
    elgamal_rate: float = real(
        _TABLE_7.elgamal_decrypt, 1e-3, 1e12, "SoloKey: decryptions a second"
    )
    multiply_rate: float = real(_TABLE_7.multiply, 1e-3, 1e12, "SoloKey: multiplications a second")
    hmac_rate: float = real(_TABLE_7.hmac, 1e-3, 1e12, "SoloKey: HMACs a second")
    aes_rate: float = real(_TABLE_7.aes_block, 1e-3, 1e12, "SoloKey: AES blocks a second")
    usb_rate: float = real(_TABLE_7.round_trip, 1e-3, 1e12, "SoloKey: USB round trips a second")
    solokey_usd: float = real(SOLOKEY.price_usd, 0.01, 1e7, "price of a SoloKey")
    yubihsm2_usd: float = real(YUBIHSM2.price_usd, 0.01, 1e7, "price of a YubiHSM 2")
    safenet_usd: float = real(SAFENET_A700.price_usd, 0.01, 1e7, "price of a SafeNet A700")
    seed: int = whole(0, 0, 2**32, "seed of the metered runs and the simulation")
    replications: int = whole(8, 2, 100, "independent runs of the queue simulation")
    effort: int = whole(1, 1, 20, "multiplies the length, or the number, of runs")
    device: Device | None = setting(
        None, read_device, "a name, a file", "stands in for the SoloKey"
    )
    backend: Campaign | None = setting(None, read_backend, "a backend", "devices to measure on")
    use_up_keys: bool = flag(False, "whether that may enrol blank physical keys")
    instructions: bool = flag(False, "whether to count instructions under QEMU")

    def __post_init__(self) -> None:
        if self.cluster > self.hsms:
            raise InputError(f"a cluster of {self.cluster} does not fit in {self.hsms} HSMs")
        if (self.threshold or 1) > self.cluster:
            raise InputError(
                f"a threshold of {self.threshold} exceeds the cluster of {self.cluster}"
            )


# Groups of inputs that the items read together.
RATES = (
    "pairing_rate",
    "ecdsa_rate",
    "elgamal_rate",
    "multiply_rate",
    "hmac_rate",
    "aes_rate",
    "usb_rate",
    "device",
)
PRICES = ("solokey_usd", "yubihsm2_usd", "safenet_usd")
RECOVERY = ("slots", "slots_per_tag", "log_entries", *RATES)
FLEET = ("recoveries_per_year", "cluster", "slots", "slots_per_tag", "f_live", "seed", "effort")
THROUGHPUT = ("hsms", "insertions", "epoch_seconds", "prototype_chunks", *RECOVERY)
