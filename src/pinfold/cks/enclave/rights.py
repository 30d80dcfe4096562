"""Setting a policy, checking it, and spending from it (sections 4.4 and 4.5)."""

from pinfold.cks.enclave.clock import Time
from pinfold.cks.enclave.records import Rights
from pinfold.cks.errors import PolicyRefused
from pinfold.cks.policy import OPERATIONS, Policy
from pinfold.errors import ServiceUnavailable


def granted(policy: Policy, time: Time, client_time: int) -> Rights:
    """An expiry comes by the store's clock, or after the period that the client meant if sooner."""
    if policy.expires is None:
        return Rights(policy.operations, None, None, policy.uses)
    check_sure(time)
    deadline = time.deadline(policy.expires - max(client_time, time.now // 1000))
    return Rights(policy.operations, policy.expires, deadline, policy.uses)


def check_sure(time: Time) -> None:
    if not time.is_sure:
        raise ServiceUnavailable("no time limit can be set while the time server does not answer")


def shown(rights: Rights) -> Policy:
    return Policy(operations=rights.operations, expires=rights.expires, uses=rights.uses)


def check(rights: Rights, whose: str, operation: str, time: Time) -> None:
    if rights.operations is not None and operation not in rights.operations:
        raise PolicyRefused(f"{whose} does not allow {operation}")
    if rights.deadline and (doubt := time.doubt(rights.deadline)):
        raise PolicyRefused(f"{whose} {doubt}")
    if rights.uses == 0:
        raise PolicyRefused(f"{whose} has no uses left")


def check_within(policy: Policy, outer: Rights) -> None:
    allowed = OPERATIONS if outer.operations is None else outer.operations
    if extra := [each for each in policy.operations or () if each not in allowed]:
        raise PolicyRefused(f"the key's policy does not allow {extra[0]}, so no delegate may")
    if outer.expires is not None and (policy.expires or 0) > outer.expires:
        raise PolicyRefused("a delegation cannot outlast its key's policy")
    if outer.uses is not None and (policy.uses or 0) > outer.uses:
        raise PolicyRefused(f"a delegation cannot have more uses than its key's {outer.uses:,}")


def spend(rights: Rights) -> None:
    if rights.uses is not None:
        rights.uses -= 1
