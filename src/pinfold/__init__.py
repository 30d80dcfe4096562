"""Systems that keep people's keys on small trusted hardware."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pinfold.report.run import reproduce

__all__ = ["reproduce"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a backup does not wait for matplotlib.
    if name == "reproduce":
        from pinfold.report.run import reproduce

        return reproduce
    raise AttributeError(f"module 'pinfold' has no attribute {name!r}")
