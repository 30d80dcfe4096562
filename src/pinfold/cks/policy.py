"""What a key, a delegate or a member of a group may do (sections 4.4 and 4.5)."""

from msgspec import Struct
from msgspec.structs import force_setattr

from pinfold.cks.limits import MAX_TIME, MAX_USES
from pinfold.common.moments import moment
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError

OPERATIONS = "sign", "decrypt"


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """None sets no limit. A delegate is also held to the key's own policy."""

    operations: tuple[str, ...] | None = None
    expires: int | None = None  # in Unix seconds
    uses: int | None = None  # that are left

    def __post_init__(self) -> None:
        if (given := self.operations) is not None:
            given = (given,) if isinstance(given, str) else given
            if not isinstance(given, tuple | list | set) or any(o not in OPERATIONS for o in given):
                raise InputError("a policy's operations are among sign and decrypt")
            force_setattr(self, "operations", tuple(o for o in OPERATIONS if o in given))
        if isinstance(self.expires, float) and 0 <= self.expires <= MAX_TIME:
            force_setattr(self, "expires", int(self.expires))
        if self.expires is not None:
            check_whole("a policy's expiry, in Unix seconds,", self.expires, 0, MAX_TIME)
        if self.uses is not None:
            check_whole("a policy's uses", self.uses, 0, MAX_USES)

    def __str__(self) -> str:
        parts = [] if self.operations is None else ["+".join(self.operations) or "nothing"]
        parts += [] if self.uses is None else [f"uses {self.uses}"]
        parts += [] if self.expires is None else [f"until {moment(self.expires)}"]
        return ", ".join(parts) or "no limits"
