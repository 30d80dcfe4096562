"""What the HSMs really did, as seen at their own ports, and the promises that this must keep."""

from collections import defaultdict
from copy import copy

from pinfold.engines import new_engine
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import entry_of
from pinfold.safetypin.log_update import Certificate, certificate_holds
from pinfold.safetypin.slots import slots_of

ENGINE = new_engine()


class Ledger:
    def __init__(self, parameters):
        self.parameters = parameters
        self.answered = set()  # (HSM, Claim, the period that the HSM was in)
        self.certificates = set()  # that some HSM accepted, and that are yet to be checked
        self.audited = set()  # the commitments that the external auditor has seen
        self.punctures = set()  # (HSM, series, commitment, whether it gave its share)
        self.deleted = set()  # (HSM, generation, slot)
        self.newest = {}  # by HSM: its newest generation, unless that is still 0
        self.epoch, self.period = {}, {}
        self._prepared, self._excused = {}, {}

    def __copy__(self):
        twin = object.__new__(Ledger)
        twin.__dict__ = {name: copy(value) for name, value in vars(self).items()}
        return twin

    def kept(self, hsm):
        newest = self.newest.get(hsm, 0)
        return range(max(0, newest - self.parameters.generations + 1), newest + 1)

    def note(self, hsm, request, reply):
        if isinstance(reply, m.Refusal):
            return
        match request:
            case m.Decrypt() | m.Read() | m.Prepare():
                self.answered.add((hsm, request.claim, self.period.get(hsm, 0)))
                if isinstance(reply, m.Prepared):
                    self._prepared[reply.ticket] = request
            case m.Commit(ticket) if prepared := self._prepared.pop(ticket, None):
                assert reply.terms.epoch == self.epoch.get(hsm, 0), "a receipt hides later attempts"
                series, gave = prepared.claim.binding.series, reply.terms.slot is not None
                self.punctures.add(
                    (hsm, series, entry_of(ENGINE, prepared.claim.attempt).value, gave)
                )
                reached = [g for g in self.kept(hsm) if g >= prepared.order.since]
                slots = slots_of(ENGINE, self.parameters, series, hsm)
                self.deleted |= {
                    (hsm, generation, slot) for generation in reached for slot in slots
                }
            case m.Activate(generation):
                self.newest[hsm] = max(generation, self.newest.get(hsm, 0))
            case m.Enrol(_, head):
                self.newest[hsm], self.epoch[hsm], self.period[hsm] = 0, head.epoch, head.period
            case m.Excuse(already_sent, absentees):
                earlier = self._excused.get(hsm, ())[:already_sent]
                self._excused[hsm] = (*earlier, *(absentee.index for absentee in absentees))
            case m.Accept(update, signature):
                absent = self._excused.pop(hsm, ()) if update.absent else ()
                self.certificates.add(Certificate(update, absent, signature))
                self.epoch[hsm], self.period[hsm] = update.epoch, update.period

    def check(self, roster):
        values, in_period, ever, uses = (defaultdict(set) for _ in range(4))
        for hsm, claim, period in self.answered:
            series, entry = claim.binding.series, entry_of(ENGINE, claim.attempt)
            values[entry.identifier].add(entry.value)
            in_period[series, min(period, claim.attempt.period)].add(entry.value)
            ever[series].add(entry.value)
            uses[entry.value].add((hsm, claim.position, claim.share))
            assert not series.policy.auditors or entry.value in self.audited, "no auditor saw it"

        assert all(len(v) == 1 for v in values.values()), "two values for one identifier"
        for (series, _), attempts in in_period.items():
            assert len(attempts) <= series.policy.guesses, "more than K attempts in one period"
        for series, attempts in ever.items():
            most = series.policy.guesses * (self.parameters.collections + 1)
            assert len(attempts) <= most, "more attempts than all the periods allow"
        for used in uses.values():
            hsms, positions, _ = zip(*used, strict=True)
            assert len(set(hsms)) == len(set(positions)) == len(used), "one attempt, many guesses"
        while self.certificates:
            holds = certificate_holds(ENGINE, roster, self.certificates.pop())
            assert holds, "an HSM accepted an update that no client or auditor would"
