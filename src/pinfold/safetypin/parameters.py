"""The numbers that define a deployment, and the two presets."""

from math import e
from typing import Any, Literal

from msgspec.structs import asdict

from pinfold.common.display import dataframe, html_table
from pinfold.common.encoding import Record
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.primitives.bloom_encryption import MAX_SLOTS_PER_TAG
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.safetypin import odds

MAX_HSMS = 100_000
MAX_GUESSES = 100
MAX_AUDIT_CHUNKS = 1024
MAX_GENERATIONS = 4
MAX_COLLECTIONS = 1000
MAX_SLOTS = 2**28
MAX_SLICE = 256
MAX_EAGER_SLOTS = 2**24  # over the whole fleet

# The next key is made up to this many times as fast as the newest fills. A busy HSM needs all of a
# key's life to make the next, and a quiet one should not make a key that it will never use.
KEYGEN_PACE = 2

_COMMON = {
    "cluster": 40,
    "slots_per_tag": 5,
    "generations": 2,
    "slice_slots": MAX_SLICE,
    "collections": 0,
    "opaque_ids": False,
    "audit_chunks": 128,
    "pin_memory_kib": 64 * 1024,  # with three passes, RFC 9106's choice for small machines
    "pin_passes": 3,
}
PRESETS: dict[str, dict[str, Any]] = {
    "small": _COMMON | {"hsms": 128, "guesses": 5, "slots": 2**8, "lazy": False},
    "paper": _COMMON | {"hsms": 3100, "guesses": 1, "slots": 2**21, "lazy": True},
}
_SYMBOLS = {
    "hsms": "N",
    "cluster": "n",
    "threshold": "t",
    "guesses": "K",
    "slots": "M",
    "slots_per_tag": "k",
    "audit_chunks": "C",
}


def default_threshold(cluster: int) -> int:
    """Half the cluster, rounded up."""
    return (cluster + 1) // 2


class Parameters(Record):
    """Make one with `Parameters.preset`."""

    hsms: int  # N, at setup
    cluster: int  # n, the HSMs that hold a share of one backup
    threshold: int  # t, the shares that open it
    guesses: int  # K, between one garbage collection of the log and the next
    collections: int  # how many of those the HSMs will agree to, ever
    slots: int  # M, the ElGamal keys in one HSM's puncturable key
    slots_per_tag: int  # k, the slots that one puncture deletes
    generations: int  # the puncturable keys that an HSM keeps
    slice_slots: int  # the slots of its next key that it makes between two requests
    audit_chunks: int  # C, the chunks that each HSM audits of every N
    quorum: int  # the HSMs that must sign a log update
    lazy: bool  # whether slots are derived when first used, rather than at setup
    opaque_ids: bool  # whether the log hides whose attempts it holds
    pin_memory_kib: int  # Argon2id's memory
    pin_passes: int  # and its passes over it

    @classmethod
    def preset(cls, name: str = "small", **changes: int | None) -> "Parameters":
        """A preset, with any fields changed. None leaves a field as it is.

        Unless given, the threshold is half the cluster and the quorum is the least that is safe.
        """
        if name not in PRESETS:
            raise InputError(f"unknown preset {name!r}; the presets are {' and '.join(PRESETS)}")
        for field in changes.keys() - set(cls.__struct_fields__):
            raise InputError(f"unknown parameter {field!r}")
        given: dict[str, Any] = {k: value for k, value in changes.items() if value is not None}
        values = PRESETS[name] | given
        check_whole("hsms", values["hsms"], 1, MAX_HSMS)
        check_whole("cluster", values["cluster"], 1, MAX_CLUSTER)
        check_whole("audit_chunks", values["audit_chunks"], 1, MAX_AUDIT_CHUNKS)
        values.setdefault("threshold", default_threshold(values["cluster"]))
        values.setdefault("quorum", odds.safe_quorum(values["hsms"], values["audit_chunks"]))
        return cls(**values)

    def __post_init__(self) -> None:
        check_whole("hsms", self.hsms, 1, MAX_HSMS)
        check_whole("cluster", self.cluster, 1, MAX_CLUSTER)
        check_whole("threshold", self.threshold, 1, MAX_CLUSTER)
        if self.cluster > self.hsms:
            raise InputError(
                f"a cluster of n = {self.cluster} does not fit in a fleet of N = {self.hsms} HSMs"
            )
        if self.threshold > self.cluster:
            raise InputError(
                f"a threshold of t = {self.threshold} exceeds the cluster of n = {self.cluster}"
            )
        check_whole("guesses", self.guesses, 1, MAX_GUESSES)
        check_whole("collections", self.collections, 0, MAX_COLLECTIONS)
        check_whole("generations", self.generations, 1, MAX_GENERATIONS)
        check_whole("slots", self.slots, 2, MAX_SLOTS)
        check_whole("slice_slots", self.slice_slots, 1, MAX_SLICE)
        for name, value in (("slots", self.slots), ("slice_slots", self.slice_slots)):
            if value.bit_count() != 1:
                raise InputError(f"{name} must be a power of two, not {value}")
        check_whole("slots_per_tag", self.slots_per_tag, 1, min(self.slots, MAX_SLOTS_PER_TAG))
        check_whole("audit_chunks", self.audit_chunks, 1, MAX_AUDIT_CHUNKS)
        check_whole("quorum", self.quorum, _least_quorum(self.hsms), self.hsms)
        check_whole("pin_memory_kib", self.pin_memory_kib, 32, 2**22)
        check_whole("pin_passes", self.pin_passes, 1, 100)
        if not isinstance(self.lazy, bool) or not isinstance(self.opaque_ids, bool):
            raise InputError("lazy and opaque_ids must be True or False")
        if not self.lazy and self.hsms * self.slots > MAX_EAGER_SLOTS:
            raise InputError(
                f"{self.hsms * self.slots:,} slots in all is over the limit of "
                f"{MAX_EAGER_SLOTS:,} made at setup; the paper preset derives them on demand"
            )

    def to_dataframe(self) -> Any:
        """One row, with a column for each field."""
        return dataframe([asdict(self)])

    def _repr_html_(self) -> str:
        rows = [
            (name, _SYMBOLS.get(name, ""), f"{value:,}" if type(value) is int else value)
            for name, value in asdict(self).items()
        ]
        weakness = self.weakness()
        return html_table(rows, ("Parameter", "Symbol", "Value"), [weakness] if weakness else [])

    @property
    def depth(self) -> int:
        """The key tree's levels above its leaves."""
        return self.slots.bit_length() - 1

    @property
    def stolen(self) -> int:
        """The thefts that the deployment is meant to withstand."""
        return int(self.hsms * odds.F_SECRET)

    @property
    def guess_policy(self) -> Literal["total", "period"]:
        """A log that is collected forgets, so guesses are in total only if it never is."""
        return "period" if self.collections else "total"

    @property
    def capacity(self) -> float:
        """The punctures after which a key is rotated."""
        return odds.nominal_capacity(self.slots, self.slots_per_tag)

    def quorum_of(self, hsms: int) -> int:
        """The quorum once HSMs have joined or left. One that was chosen is kept in proportion."""
        if self.quorum == odds.safe_quorum(self.hsms, self.audit_chunks):
            return odds.safe_quorum(hsms, self.audit_chunks)
        return max(-(-self.quorum * hsms // self.hsms), _least_quorum(hsms))

    def tolerated(self, hsms: int) -> int:
        """How many of a fleet a backup can do without, and still be nearly sure to come back."""
        n, spare = self.cluster, self.cluster - self.threshold
        count = max(spare // 2, hsms * spare // (4 * n))
        while odds.log2_blind_theft(hsms, n, spare + 1, count) > -20:
            count -= 1
        return count

    def is_spent_by(self, punctures: int) -> bool:
        """Whether this many punctures in a cluster leave fewer than a threshold of shares."""
        return self.cluster - punctures < self.threshold

    def is_revoked_by(self, punctures: int) -> bool:
        """The same, allowing for members that were stolen before they punctured."""
        stolen = odds.most_stolen_members(self.hsms, self.cluster, self.stolen)
        return punctures == self.cluster or self.is_spent_by(punctures - stolen)

    def weakness(self) -> str | None:
        """How these parameters fall below the presets, with the odds. None if they do not."""
        hsms, n, t = self.hsms, self.cluster, self.threshold
        outage = odds.log2_outage(n, t, odds.F_LIVE)
        small, reasons = PRESETS["small"], []
        if n < 40 or 2 * t < n or hsms < e * n or outage > -64 or self.guesses > small["guesses"]:
            stolen = max(1, self.stolen)
            covered = odds.pins_covered(hsms, n, t, stolen, self.guesses)
            even = next(s for s in range(hsms + 1) if odds.log2_blind_theft(hsms, n, t, s) > -1.001)
            reasons += [
                f"stealing any {even} of the {hsms} HSMs gives even odds of opening a backup",
                f"stealing {stolen} tests up to {covered:,} of a million PINs",
                f"with 1 HSM in 64 down, a recovery fails with odds of 2^{outage:.0f}",
            ]
        if self.slots < small["slots"]:
            recoveries = self.capacity * self.generations * hsms / n
            reasons.append(
                f"a backup that is not renewed outlasts {recoveries:,.0f} recoveries at most"
            )
        if self.generations == 1:
            reasons.append("each rotation of a key destroys its share of every stored backup")
        oldest = odds.deleted_fraction(
            self.capacity * self.generations, self.slots, self.slots_per_tag
        )
        worn = odds.log2_outage(n, t, odds.false_positive_rate(oldest, self.slots_per_tag))
        if self.generations > small["generations"] or self.slots_per_tag < small["slots_per_tag"]:
            reasons.append(
                f"a key is {oldest:.0%} deleted by the time that it is erased, and a backup on "
                f"such keys is lost with odds of 2^{worn:.0f}"
            )
        speedup = (
            small["pin_memory_kib"] * small["pin_passes"] / self.pin_memory_kib / self.pin_passes
        )
        if speedup > 1:
            reasons.append(f"searching for a PIN that has leaked is {speedup:,.1f} times quicker")
        miss = odds.log2_audit_miss(hsms, self.audit_chunks, self.quorum - self.stolen)
        if miss > -128:
            reasons.append(f"a forged log update passes the audit with odds of 2^{miss:.0f} a try")
        return f"weak parameters: {'; '.join(reasons)}" if reasons else None


def _least_quorum(hsms: int) -> int:
    """Two quorums must share an HSM that is not stolen, or the log could fork."""
    return (hsms + int(hsms * odds.F_SECRET)) // 2 + 1
