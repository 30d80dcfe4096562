"""Punctures that wait for an HSM to return, so that a revocation is finished without its client."""

from collections.abc import Collection
from dataclasses import dataclass

from pinfold.common.encoding import Format, Record, Uint
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim, Evidence
from pinfold.safetypin.provider.attempts import Attempts
from pinfold.safetypin.provider.punctures import Puncturer, Questions, Replies

_PASSING = (m.Reason.NO_ANSWER, m.Reason.BAD_TREE, m.Reason.UNKNOWN_TICKET)
_BEHIND = m.Refusal(m.Reason.NOT_LOGGED)  # perhaps: `pay` asks only HSMs that have caught up


class Debt(Record):
    claim: Claim
    since: Uint


_DEBT = Format[Debt]("record of a puncture that is owed", Debt)


@dataclass
class Debts:
    engine: Engine
    store: BlockStore
    attempts: Attempts
    puncturer: Puncturer

    def revoke(self, account: bytes, questions: Questions, evidence: Evidence) -> Replies:
        replies = self.puncturer.puncture(questions, evidence)
        series = next(iter(questions.values()))[0].binding.series.name(self.engine)
        owed = {
            f"owed/{account.hex()}/{series.hex()}/{hsm}": _DEBT.encode(Debt(claim, order.since))
            for hsm, (claim, order) in questions.items()
            if _is_still_owed(replies[hsm]) or replies[hsm] == _BEHIND
        }
        if owed:
            self.store.write(owed)
        return replies

    def count(self, account: bytes | None = None) -> int:
        return len(self.store.keys(f"owed/{account.hex()}/" if account else "owed/"))

    def pay(self, online: Collection[int], serving: Collection[int]) -> None:
        """A debt lapses when its HSM leaves, or its attempt is two collections old."""
        for name in self.store.keys("owed/"):
            hsm = int(name.rpartition("/")[2])
            if hsm in online:
                debt = _DEBT.load(self.store.get(name))
                if evidence := self.attempts.evidence(debt.claim.attempt):
                    replies = self.puncturer.puncture(
                        {hsm: (debt.claim, m.Order(debt.since))}, evidence
                    )
                    if _is_still_owed(replies[hsm]):
                        continue
            elif hsm in serving:
                continue
            self.store.write({name: None})


def _is_still_owed(reply: m.Answer | m.Refusal) -> bool:
    return isinstance(reply, m.Refusal) and reply.reason in _PASSING
