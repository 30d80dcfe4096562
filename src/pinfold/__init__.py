"""Systems that keep people's keys on small trusted hardware."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pinfold' has no attribute {name!r}")
    return getattr(import_module(f"pinfold.{_HOMES[name]}"), name)
