"""Points in time, as messages show them."""

import time


def moment(seconds: float) -> str:
    """A Unix time, in UTC."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))
