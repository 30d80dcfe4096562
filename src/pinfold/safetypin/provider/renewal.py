"""When a backup must be renewed. Its cluster is secret, so this judges the whole fleet."""

from collections.abc import Mapping

from pinfold.safetypin.envelope import Binding
from pinfold.safetypin.provider.keyrings import Keyring
from pinfold.safetypin.provider_messages import Outlook
from pinfold.safetypin.roster import Roster


def outlook(roster: Roster, rings: Mapping[int, Keyring], binding: Binding) -> Outlook:
    """A backup's time is up once it has lost more of the fleet than a client would start with.

    `rings` are those of the HSMs that still serve.
    """
    parameters, seats = roster.parameters, roster.serving(binding.series.config)
    lives = []  # for each HSM: the rotations that its share outlasts, and the punctures until then
    for hsm in seats:
        ring = rings.get(hsm)
        newer = sum(generation.born > binding.rotations for generation in ring.kept) if ring else 0
        if ring is None or newer == len(ring.kept):
            lives.append((-1, 0.0))
        else:
            rotations = parameters.generations - 1 - newer
            left = rotations + max(0.0, 1 - ring.fill(parameters))
            lives.append((rotations, left * parameters.capacity))
    rotations, punctures = sorted(lives)[parameters.tolerated(len(seats))]
    recoveries = int(punctures * roster.config.hsms / parameters.cluster)
    return Outlook(rotations, recoveries, is_expired(roster, rings, binding))


def is_expired(roster: Roster, rings: Mapping[int, Keyring], binding: Binding) -> bool:
    """Whether too few keys are left to open the backup, whichever its cluster is."""
    seats = roster.configs[binding.series.config].seats
    left = sum(hsm < seats and r.kept[0].born <= binding.rotations for hsm, r in rings.items())
    return left < roster.parameters.threshold
