"""The settings that a simulation and a plan have in common."""

from dataclasses import dataclass

from pinfold.common.numbers import HOUR, YEAR
from pinfold.common.settings import Settings, choice, read_one, real, seconds, setting, tidy, whole
from pinfold.models.device_file import read_device
from pinfold.models.devices import DEVICES, SOLOKEY, Device
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import MAX_GENERATIONS

PAPER_CHUNKS = 92  # that the prototype audits

# The paper keeps one key, and does not follow a backup from one key to the next.
_PAPER = {"generations": 1, "backup_age": 0}


@dataclass(frozen=True)
class Assumptions:
    recoveries_per_year: float = real(1e9, 1, 1e13, "the mean load")
    design: str = choice(("pinfold", "paper"), "whose operations are priced")
    device: Device = setting(
        SOLOKEY, read_device, f"{', '.join(DEVICES)}, a file", "the kind of HSM"
    )
    f_live: float = real(odds.F_LIVE, 0, 0.15, "fraction of the HSMs that are down")
    slots_per_tag: int = whole(5, 1, 16, "slots deleted by one puncture, k")
    generations: int = whole(2, 1, MAX_GENERATIONS, "keys that an HSM keeps, and punctures")
    backup_age: float = seconds(72 * HOUR, 0, 10 * YEAR, "of a backup, when it is recovered")


def quorum_for(design: str, hsms: int, audit_chunks: int, f_secret: float = odds.F_SECRET) -> int:
    """The paper sets no quorum, so its design gets two thirds."""
    return (
        2 * hsms // 3 + 1 if design == "paper" else odds.safe_quorum(hsms, audit_chunks, f_secret)
    )


def with_design(settings: Settings, for_paper: Settings) -> Settings:
    """Adds the paper's defaults, if the settings ask for its design."""
    given = tidy(settings)
    if read_one(Assumptions, "design", given.get("design", "pinfold")) == "paper":
        return {**_PAPER, **for_paper, **given}
    return given
