"""What a tenant is told."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Identity:
    """What a service's quote says."""

    fingerprint: str  # of its platform, its HSM's vendor and its vHSM key
    enclave: str  # the measurement
    log_format: str


@dataclass(frozen=True)
class Key:
    name: str  # empty if the tenant's file lacks the key, which then can only be destroyed
    key_id: str
    type: str
    public_key_pem: str | None
    revoked: str | None  # why


@dataclass(frozen=True)
class Alarm:
    entry: int  # of the HSM's log
    what: str
    revoked: tuple[str, ...]  # the keys, by name


@dataclass(frozen=True)
class DataKey:
    plaintext: bytes = field(repr=False)  # 32 bytes
    ciphertext: bytes  # which `decrypt` turns into them
