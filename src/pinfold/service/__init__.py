"""The frame that every networked service shares: HTTP, tokens, limits and errors.

All but `tokens`, `replies`, `places` and `batches` need the `service` extra.
"""

from pinfold.common.extras import require


def require_extra() -> None:
    require("service")
