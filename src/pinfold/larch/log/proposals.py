"""Changes that a thief would like, and which therefore wait for any device's objection."""

from pinfold.larch import messages as m
from pinfold.larch.log import presignatures
from pinfold.larch.log.archive import record
from pinfold.larch.log.visit import Visit
from pinfold.larch.records import Kind


def waiting(visit: Visit) -> list[m.Proposal]:
    offers = {
        (batch.id[:4], batch.device): m.Proposal(batch.id[:4], batch.device, batch.ready_at, None)
        for batch in visit.user.batches
        if batch.ready_at > visit.now
    }
    return [*offers.values(), *filter(None, [visit.user.proposed_policy])]


def set_policy(visit: Visit, request: m.SetPolicy) -> m.Scheduled:
    """In place of any policy that is waiting."""
    user, name = visit.user, record(visit, request.signed, Kind.POLICY, 4)
    wait = user.policy.objection_seconds if request.policy.allows_more_than(user.policy) else 0
    user.proposed_policy = m.Proposal(name, visit.device, visit.now + wait, request.policy)
    settle(visit)
    return m.Scheduled(visit.now + wait if wait else 0)


def get_policy(visit: Visit, _: m.GetPolicy) -> m.InForce:
    return m.InForce(visit.user.policy)


def settle(visit: Visit) -> None:
    proposal = visit.user.proposed_policy
    if proposal and proposal.policy and proposal.ready_at <= visit.now:
        visit.user.policy, visit.user.proposed_policy = proposal.policy, None


def object_to(visit: Visit, request: m.Object) -> m.Done:
    user, name = visit.user, request.signed.statement.body
    offered = any(batch.id[:4] == name for batch in user.batches)
    if offered or (user.proposed_policy and user.proposed_policy.id == name):
        record(visit, request.signed, Kind.OBJECTION, 4)
    presignatures.drop(visit, lambda batch: batch.id[:4] == name)
    if user.proposed_policy and user.proposed_policy.id == name:
        user.proposed_policy = None
    return m.Done()
