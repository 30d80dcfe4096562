"""The NV indices that are one anchor's own, in a TPM that others may also use."""

import hmac
from contextlib import suppress
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.encoding import Bytes32, Format, Record, Uint
from pinfold.common.files import erase, write_durably
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.anchor import MAX_RECORDS
from pinfold.hardware.copies import MAX_COPY_SIZE
from pinfold.hardware.device_files import load_device_file
from pinfold_backends.swtpm.commands import Entity, Tpm

_OWNER_INDICES = range(0x01800000, 0x01C00000)  # by the TCG's registry of handles
_COUNTERS, _PAGES = 2, MAX_RECORDS + 1
_DRAWS = 16


class Claim(Record):
    """Two counters from `first` on, and the pages after them."""

    first: Uint
    secret: Bytes32

    def __repr__(self) -> str:
        return f"Claim({self.first:#x})"

    def derive(self, purpose: str) -> bytes:
        return hmac.digest(self.secret, purpose.encode(), "sha256")

    @property
    def mark(self) -> bytes:
        """Stands as each index's policy. It grants nothing, and can be read with no password."""
        return self.derive("mark")

    @property
    def indices(self) -> list[Entity]:
        password = self.derive("index password")
        return [Entity(self.first + offset, password) for offset in range(_COUNTERS + _PAGES)]

    @property
    def counter(self) -> Entity:
        return self.indices[0]

    @property
    def key_counter(self) -> Entity:
        """The resident keys work only while it keeps its value."""
        return self.indices[1]

    @property
    def pages(self) -> list[Entity]:
        return self.indices[_COUNTERS:]


_CLAIM = Format[Claim]("claim to a TPM's indices", Claim)


def stake(tpm: Tpm, path: Path, rng: randomness.Random = randomness.system) -> None:
    """Defines blank indices where there are none, in place of any that `path` claimed before."""
    release(tpm, path)
    claim = _vacant(tpm, rng)
    write_durably(path, [_CLAIM.encode(claim)])  # first, so that a crash orphans no index
    try:
        _define(tpm, claim)
    except DeviceUnavailable:
        with suppress(DeviceUnavailable):
            release(tpm, path)
        raise


def release(tpm: Tpm, path: Path) -> bool:
    """Removes those of the claimed indices that bear the claim's mark. Returns whether any did.

    If none does, the claim is kept: this may be another TPM than the one that has them.
    """
    if not path.exists():
        return False
    claim = load_device_file(_CLAIM, path)
    ours = [index for index in claim.indices if tpm.nv_policy(index.handle) == claim.mark]
    for index in ours:
        tpm.nv_undefine(index.handle)
    if ours:
        erase(path)
    return bool(ours)


def proven(tpm: Tpm, path: Path) -> Claim:
    """The claim, if it still holds. A password tried on another's index could lock them out."""
    claim = load_device_file(_CLAIM, path)
    for index in claim.indices:
        if tpm.nv_policy(index.handle) != claim.mark:
            raise DeviceUnavailable(
                f"{tpm.name}: index {index.handle:#010x} is not this device's; "
                "the TPM was cleared, or is another one"
            )
    return claim


def _define(tpm: Tpm, claim: Claim) -> None:
    for counter in (claim.counter, claim.key_counter):
        tpm.nv_define(counter, claim.mark, 8, counter=True)
        tpm.nv_increment(counter)  # until then it cannot be read
    for page in claim.pages:
        tpm.nv_define(page, claim.mark, MAX_COPY_SIZE)
        tpm.nv_write(page, bytes(MAX_COPY_SIZE))


def _vacant(tpm: Tpm, rng: randomness.Random) -> Claim:
    for _ in range(_DRAWS):
        offset = randomness.below(len(_OWNER_INDICES) - _COUNTERS - _PAGES, rng)
        claim = Claim(_OWNER_INDICES[offset], rng(32))
        if all(tpm.nv_policy(index.handle) is None for index in claim.indices):
            return claim
    raise DeviceUnavailable(f"{tpm.name}: it has no run of free NV indices")
