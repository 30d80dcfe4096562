"""What another package needs to add a backend or an experiment. Only the names below are public."""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.common.settings import real, whole
    from pinfold.engines.p256 import InvalidPoint
    from pinfold.hardware.anchor import FullAnchor, check_record
    from pinfold.hardware.features import Clock, Feature, Key, Unsupported
    from pinfold.hardware.quote import Quote
    from pinfold.hardware.registry import Backend
    from pinfold.hardware.simulated import Simulated
    from pinfold.report.claims import Claim
    from pinfold.report.experiments import Findings, Item, Paper

__all__ = [
    "Backend",
    "Claim",
    "Clock",
    "Feature",
    "Findings",
    "FullAnchor",
    "InvalidPoint",
    "Item",
    "Key",
    "Paper",
    "Quote",
    "Simulated",
    "Unsupported",
    "check_record",
    "real",
    "whole",
]

# Each is loaded on first use, so that a backend does not wait for matplotlib.
_HOMES = {
    **dict.fromkeys(("real", "whole"), "common.settings"),
    **dict.fromkeys(("FullAnchor", "check_record"), "hardware.anchor"),
    **dict.fromkeys(("Clock", "Feature", "Key", "Unsupported"), "hardware.features"),
    **dict.fromkeys(("Findings", "Item", "Paper"), "report.experiments"),
    "Backend": "hardware.registry",
    "Simulated": "hardware.simulated",
    "Claim": "report.claims",
    "InvalidPoint": "engines.p256",
    "Quote": "hardware.quote",
}
__getattr__, __dir__ = lazily("pinfold", _HOMES)
