"""Systems that keep people's keys on small trusted hardware."""

from typing import TYPE_CHECKING

from pinfold.common.exports import lazily

if TYPE_CHECKING:
    from pinfold.models.fleet.simulation import simulate
    from pinfold.models.planner.plan import plan
    from pinfold.report.frontier import frontier
    from pinfold.report.run import reproduce
    from pinfold.report.sweeps import sweep

__all__ = ["frontier", "plan", "reproduce", "simulate", "sweep"]

# Each is loaded on first use, so that a backup does not wait for matplotlib.
_HOMES = {
    "frontier": "report.frontier",
    "plan": "models.planner.plan",
    "reproduce": "report.run",
    "simulate": "models.fleet.simulation",
    "sweep": "report.sweeps",
}
__getattr__, __dir__ = lazily(__name__, _HOMES)
