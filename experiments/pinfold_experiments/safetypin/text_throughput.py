"""The text's numbers on time: key rotation, throughput and the fleet that they imply."""

from collections.abc import Iterator

from pinfold.common.numbers import HOUR, YEAR
from pinfold.models import prototype
from pinfold.models.devices import SOLOKEY
from pinfold.report.claims import MODEL, Claim
from pinfold.safetypin import odds
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import Inputs


def claims(inputs: Inputs) -> Iterator[Claim]:
    yield from _punctures(inputs)
    yield from _key_cycle(inputs)
    yield from _load(inputs)


def _punctures(inputs: Inputs) -> Iterator[Claim]:
    price, slots, k = model.rates(inputs).price, inputs.slots, inputs.slots_per_tag
    channel = price(prototype.transport_encryption()).total
    yield Claim("Estimated cost of a channel", "s", 0.3, channel, "Section 9", precision=0.05)
    yield Claim(
        "The channel's share of a recovery",
        "%",
        30,
        100 * channel / model.key_cycle(inputs).recovery,
        "Section 9",
        precision=5,
    )
    one, two = (
        max(
            map(
                model.rates(inputs).seconds, model.metered(inputs, inputs.cluster, slots, kept).hsms
            )
        )
        for kept in (1, 2)
    )
    yield Claim(
        "A Pinfold recovery that punctures two generations of keys",
        "s",
        None,
        two,
        "Section 9.1",
        f"Against {one:.2f} s for one. The paper prices one, and does not say what becomes of "
        "backups under a key that is rotated. A series from before a rotation has two.",
    )
    naive = price(prototype.rewrite_whole_key(slots)).total
    yield Claim(
        "Deleting by rewriting the whole key",
        "min",
        48,
        naive / 60,
        "Section 9.1",
        "The model charges a USB round trip for every 64 bytes, which overprices a bulk transfer.",
        MODEL,
    )
    gain = naive / price(prototype.decrypt_and_puncture(slots, k)).total
    yield Claim("The key tree's gain over that", "times", 4423, gain, "Section 9.1", "", MODEL)

    capacity = odds.nominal_capacity(slots, k)
    yield Claim(
        "Decryptions before rotation",
        "",
        2**18,
        capacity,
        "Section 9.1",
        'The paper says "roughly 2^18". Its throughput follows from M/2k, which is 2^17.7.',
    )
    yield Claim(
        "Punctures that a key allows",
        "",
        2**20,
        capacity,
        "Section 9.2",
        "An erratum of wording. A key is rotated at M/2 = 2^20 deletions of a slot, and each "
        "puncture makes k = 5 of them, so it allows 2^20 / 5 punctures.",
    )
    deleted = odds.deleted_fraction(capacity, slots, k)
    yield Claim(
        "Slots deleted at rotation",
        "%",
        50,
        100 * deleted,
        "Section 9.1",
        "Some deletions hit a slot that is already gone. Really deleting half takes "
        f"{odds.punctures_to_delete(0.5, slots, k):,.0f} punctures, and raises false positives "
        f"from {odds.false_positive_rate(deleted, k):.2%} to "
        f"{odds.false_positive_rate(0.5, k):.1%}.",
    )


def _key_cycle(inputs: Inputs) -> Iterator[Claim]:
    cycle = model.key_cycle(inputs)
    yield Claim("Making a key", "h", 75, cycle.keygen / HOUR, "Section 9.1")
    yield Claim(
        "From one rotation to the next",
        "h",
        139.4,
        cycle.duration / HOUR,
        "Section 9.1",
        "An erratum of wording. "
        "The text calls this the work between rotations, but its other numbers fit only if it is "
        f"the whole cycle. Read literally, {cycle.punctures:,.0f} punctures take 139.4 + 75 hours, "
        f"which is {cycle.punctures / (139.4 + 75):,.0f} shares an hour and not its 1,503.9.",
    )
    yield Claim(
        "Time spent rotating",
        "%",
        56,
        100 * cycle.keygen / (cycle.keygen + cycle.serving),
        "Section 9.1",
        f"Of the time outside audits. Of all time it is {cycle.keygen / cycle.duration:.1%}.",
    )
    yield Claim(
        "Throughput of one HSM",
        "an hour",
        1503.9,
        cycle.shares_per_second * HOUR,
        "Section 9.1",
        "These are shares, of which each recovery takes n.",
    )

    def audit_percent(insertions: float) -> float:
        seconds = model.prototype_audit_seconds(inputs, inputs.hsms, insertions)
        return 100 * seconds / cycle.epoch / (1 - cycle.keygen / cycle.duration)

    yield Claim(
        "Active time spent auditing, at Figure 8's load",
        "%",
        11,
        audit_percent(inputs.insertions),
        "Section 9.1",
        "The paper does not give the load behind its 11%. Its throughput fits Figure 8's 10,000 "
        "insertions an epoch, and its 11% fits the larger load of the next row.",
        MODEL,
    )
    per_epoch = inputs.recoveries_per_year * cycle.epoch / YEAR
    yield Claim(
        "Active time spent auditing, at the year's load",
        "%",
        11,
        audit_percent(per_epoch),
        "Section 9.1",
        f"That is {per_epoch:,.0f} insertions an epoch.",
        MODEL,
    )


def _load(inputs: Inputs) -> Iterator[Claim]:
    yearly = inputs.recoveries_per_year
    yield Claim(
        "SoloKeys for the load",
        "HSMs",
        3100,
        model.fleet_size(inputs, SOLOKEY),
        "Abstract",
        "The paper rounds Table 14's 3,037 up to the next hundred.",
        precision=100,
    )
    yield Claim(
        "Recoveries an hour",
        "",
        123_000,
        yearly * HOUR / YEAR,
        "Section 1",
        "An erratum. A year has 8,760 hours, and 123K is 2^30 / 8,760, not 10^9 / 8,760.",
    )
    yield Claim("Log entries in a month", "", 1e8, yearly / 12, "Section 9.1", at_most=True)
    yield Claim("Recoveries a user a year, from phone sales", "", 0.39, 1.5 / 3.8, "Section 9.2")
