"""A Bloom-filter key that is small enough to draw."""

from copy import copy
from math import ceil

from matplotlib.ticker import PercentFormatter

from pinfold.common.numbers import check_whole
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import InputError
from pinfold.primitives.bloom_encryption import MAX_SLOTS_PER_TAG, BloomKey, Ciphertext, Punctured
from pinfold.report import style
from pinfold.safetypin import odds
from pinfold.teaching.views import Picture, drawing

MAX_SLOTS = 2**16
_PROBES = 400  # tags that are never punctured, by which wear is measured
_ALIVE: style.Look = {"color": style.BLUE, "marker": "o", "linestyle": "none", "markersize": 6}
_GONE: style.Look = {"color": style.VERMILION, "marker": "X", "linestyle": "none", "markersize": 7}


class PuncturableKey:
    """The scheme that an HSM runs, with text for tags and with its secrets in memory."""

    def __init__(self, slots: int = 32, per_tag: int = 3, *, seed: int = 0) -> None:
        check_whole("slots", slots, 1, MAX_SLOTS)
        check_whole("per_tag", per_tag, 1, min(slots, MAX_SLOTS_PER_TAG))
        self.slots, self.per_tag, self._rng = slots, per_tag, seeded(seed, "puncturable key")
        self._key = BloomKey(new_engine(), slots, per_tag, self._rng)

    def __repr__(self) -> str:
        return f"<PuncturableKey: {len(self.deleted)} of {self.slots:,} slots deleted>"

    @property
    def deleted(self) -> set[int]:
        return set(range(self.slots)).difference(self._key.secrets)

    def slots_of(self, tag: str) -> tuple[int, ...]:
        return self._key.slots_of(_encoded(tag))

    def encrypt(self, tag: str, message: bytes) -> Ciphertext:
        """Uses only public keys, so it works whatever has been deleted."""
        return self._key.encrypt(_encoded(tag), message, self._rng)

    def decrypt(self, tag: str, ciphertext: Ciphertext) -> bytes | None:
        """None if every slot of the tag is gone."""
        try:
            return self._key.decrypt(_encoded(tag), ciphertext)
        except Punctured:
            return None

    def puncture(self, tag: str) -> None:
        self._key.puncture(_encoded(tag))

    def draw(self, *tags: str) -> Picture:
        """The whole key, and under it the slots of each tag."""
        deleted = self.deleted
        rows = [("the key", tuple(range(self.slots))), *((tag, self.slots_of(tag)) for tag in tags)]
        with drawing("The key's slots, and those of each tag", 0.85 + 0.3 * len(rows)) as picture:
            axes = picture.figure.subplots()
            for label, gone, look in (("secret held", False, _ALIVE), ("deleted", True, _GONE)):
                found = [
                    (x, y) for y, (_, xs) in enumerate(rows) for x in xs if (x in deleted) == gone
                ]
                axes.plot([x for x, _ in found], [y for _, y in found], label=label, **look)
            labels = [f"{name}: {len(set(xs) - deleted)} of {len(xs)} left" for name, xs in rows]
            axes.set_yticks(range(len(rows)), labels, parse_math=False)
            axes.set_xticks(range(0, self.slots, ceil(self.slots / 32)))
            axes.tick_params("x", labelsize="small")
            axes.set(xlabel="Slot", xlim=(-0.7, self.slots - 0.3), ylim=(len(rows) - 0.5, -0.5))
            style.legend_above(picture.figure, 2)
        return picture

    def draw_wear(self) -> Picture:
        """Punctures a copy again and again, and counts the other tags that are lost."""
        key, slots, k = copy(self._key), self.slots, self.per_tag
        key.secrets = dict(key.secrets)
        probes = [key.slots_of(b"probe %d" % probe) for probe in range(_PROBES)]
        counts = range(0, 2 * slots // k + 1, ceil(slots / k / 10))
        deleted, lost = [], []
        for done in counts:
            deleted.append(1 - len(key.secrets) / slots)
            lost.append(sum(key.secrets.keys().isdisjoint(probe) for probe in probes) / _PROBES)
            for number in range(done, done + counts.step):
                key.puncture(b"puncture %d" % number)
        with drawing("Slots deleted and tags lost, against punctures", 2.8) as picture:
            axes = picture.figure.subplots()
            axes.plot(counts, deleted, label="slots deleted", **style.LINES[0])
            axes.plot(counts, lost, label=f"other tags lost, of {_PROBES}", **style.LINES[1])
            capacity = odds.nominal_capacity(slots, k)
            axes.axvline(capacity, color="black", linestyle=":", label="M / 2k: time for a new key")
            axes.set(xlabel=f"Punctures, with M = {slots:,} and k = {k}", ylabel="Fraction")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            style.legend_above(picture.figure, 3)
        return picture


def _encoded(tag: str) -> bytes:
    if not isinstance(tag, str):
        raise InputError(f"a tag is text, not {tag!r:.60}")
    return tag.encode()
