"""The provider's side of Figure 5: have an update audited and signed, then hand out the sum."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint
from pinfold.primitives import multisig
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.log_update import Certificate, Chunk, Update
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.roster import Roster, signer_tree


@dataclass
class Signing:
    engine: Engine
    roster: Roster
    fleet: Fleet

    def require_quorum(self, online: Sequence[int]) -> None:
        parameters = self.roster.parameters
        if len(online) < parameters.quorum:
            raise TooFewHsms(
                f"too few live HSMs: {len(online)} of {parameters.hsms} answer, and logging an "
                f"attempt takes {parameters.quorum}; try again when more are back"
            )

    def certify(
        self, epoch: int, chunk_root: bytes, chunks: Sequence[Chunk], online: Sequence[int]
    ) -> Certificate:
        """Every HSM that is not named absent must sign, so each failure means a fresh start."""
        while True:
            self.require_quorum(online)
            absent = tuple(sorted(set(range(self.roster.parameters.hsms)) - set(online)))
            update = Update(
                epoch=epoch,
                old=chunks[0].before,
                new=chunks[-1].after,
                chunk_root=chunk_root,
                chunks=len(chunks),
                absent=len(absent),
                absent_digest=log_update.absent_digest(self.engine, absent),
            )
            signed = {hsm: s for hsm in online if (s := collect(self.fleet, hsm, update, chunks))}
            if len(signed) == len(online):
                if signature := self._valid_sum(update, signed):
                    return Certificate(update, absent, signature)
                signed = {hsm: s for hsm, s in signed.items() if self._valid_sum(update, {hsm: s})}
            online = list(signed)

    def deliver(self, certificate: Certificate, hsms: Sequence[int]) -> list[int]:
        """Returns the HSMs that accepted the update."""
        accept = m.Accept(certificate.update, certificate.signature)
        requests: list[m.Request] = [*self.excuses(certificate.absent), accept]
        return [
            hsm
            for hsm in hsms
            if all(self.fleet.ask(hsm, request, m.Done) == m.Done() for request in requests)
        ]

    def excuses(self, absent: Sequence[int]) -> list[m.Excuse]:
        if not absent:
            return []
        members = self.roster.members
        tree = signer_tree(self.engine, members)
        absentees = tuple(m.Absentee(hsm, members[hsm].log_key, tree.prove(hsm)) for hsm in absent)
        return [
            m.Excuse(start, absentees[start : start + m.MAX_EXCUSED])
            for start in range(0, len(absent), m.MAX_EXCUSED)
        ]

    def _valid_sum(self, update: Update, signatures: dict[int, bytes]) -> bytes | None:
        engine, members = self.engine, self.roster.members
        try:
            total = multisig.add_signatures(engine, signatures.values())
        except InvalidPoint:
            return None
        key = multisig.add_keys(engine, (members[hsm].log_key for hsm in signatures))
        statement = log_update.statement(engine, self.roster.deployment, update)
        return total if multisig.verify(engine, key, statement, total) else None


def collect(fleet: Fleet, hsm: int, update: Update, chunks: Sequence[Chunk]) -> bytes | None:
    """Answers one HSM's challenge. Returns its signature, if it gives one."""
    challenge = fleet.ask(hsm, m.Propose(update), m.Challenge)
    if isinstance(challenge, m.Refusal) or not challenge.chunks:
        return None
    if max(challenge.chunks) >= len(chunks):
        return None
    for index in challenge.chunks[:-1]:
        if fleet.ask(hsm, m.Audit(chunks[index]), m.Done) != m.Done():
            return None
    reply = fleet.ask(hsm, m.Audit(chunks[challenge.chunks[-1]]), m.Signature)
    return reply.signature if isinstance(reply, m.Signature) else None
