"""The provider's account of its fleet, and of each backup."""

from collections.abc import Sequence
from statistics import median_high

from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.provider import Provider, renewal


def summary(provider: Provider, backend: str, caveat: str) -> m.FleetSummary:
    tip, rings = provider.log.tip(), provider.keyrings.of(provider.log.roster.serving())
    newest = [ring.kept[-1] for ring in rings.values()]
    return m.FleetSummary(
        backend=backend,
        caveat=caveat,
        online=len(provider.online),
        key_generation=median_high(generation.number for generation in newest),
        key_fill=max(generation.deleted for generation in newest) / provider.parameters.slots,
        rotating=len(rings.keys() & provider.keyrings.due()),
        epoch=tip.head.epoch,
        period=tip.head.period,
        entries=tip.logged,
        owed=provider.debts.count(),
    )


def standings(provider: Provider, users: Sequence[str]) -> dict[str, m.Standing]:
    shelf, roster, count = provider.shelf, provider.log.roster, provider.puncturer.count
    rings, found = provider.keyrings.of(roster.serving()), {}
    for user in users:
        item = shelf.find(user)
        binding, series = item.envelope.binding, item.envelope.binding.series
        escrows = (count(escrow.envelope.binding.series).count for escrow in shelf.escrows(user))
        salt = item.salt_envelope
        has_salt = not salt or provider.attempts.guesses_left(salt.binding.series)
        found[user] = m.Standing(
            size=item.size,
            parts=len(item.parts),
            series=series,
            serial=binding.serial,
            guesses_left=provider.attempts.guesses_left(series) if has_salt else 0,
            punctures=count(series).count,
            owed=provider.debts.count(series.account),
            escrowed=not all(map(provider.parameters.is_revoked_by, escrows)),
            damaged=shelf.damage(user, item) is not None,
            outlook=renewal.outlook(roster, rings, binding),
        )
    return found
