"""How an error crosses HTTP, in both directions: a status, and JSON that names its type."""

import logging
from collections.abc import Iterable

import msgspec

from pinfold import errors
from pinfold.common.encoding import Malformed
from pinfold.common.files import NO_ROOM
from pinfold.common.refusals import rebuilt
from pinfold.errors import InputError, PinfoldError, Refused, ServiceUnavailable

MAX_ERROR = 2**12  # bytes

_STATUS = (
    (errors.Unauthorized, 401),
    (errors.TooLarge, 413),
    (errors.RateLimited, 429),
    (InputError, 400),
    ((errors.StoreDamaged, errors.StoreRolledBack), 500),
    (errors.Conflict, 409),
)


class _Problem(msgspec.Struct):
    error: str
    message: str
    retry: bool


def encode_error(error: Exception, private: str = "") -> tuple[int, bytes]:
    """The status and the body. `private` is a path that clients need not know."""
    status = None
    if isinstance(error, Malformed):
        error = InputError(str(error))
    elif isinstance(error, OSError):
        status = 507 if error.errno in NO_ROOM else 503
        error = ServiceUnavailable(f"the service cannot use its disk: {error.strerror}")
    if not isinstance(error, PinfoldError):
        error, status = Refused("the service has failed"), 500
    by_type = next((code for kind, code in _STATUS if isinstance(error, kind)), None)
    status = status or by_type or (503 if error.retry else 409)
    if status >= 500 and not getattr(error, "is_routine", False):
        logging.getLogger("pinfold").warning("a request failed: %s", error)
    message = str(error).replace(private, "DIR") if private else str(error)
    return status, problem(type(error).__name__, message, retry=error.retry)


def problem(name: str, message: str, *, retry: bool = False) -> bytes:
    return msgspec.json.encode(_Problem(name, message[:500], retry))


def decode_error(status: int, data: bytes, own: Iterable[type[PinfoldError]]) -> PinfoldError:
    """`own` are the errors, beyond the shared ones, that this service may raise."""
    try:
        said = msgspec.json.decode(data, type=_Problem)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        kind = ServiceUnavailable if status >= 500 else InputError
        return kind(f"the server answers with HTTP status {status}, and not as a Pinfold service")
    return rebuilt(said.error, " ".join(said.message.split()), own)
