"""The provider's side of Figure 5: have an update audited and signed, then hand out the sum."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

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
        config = self.roster.config
        if len(online) < config.quorum:
            raise TooFewHsms(
                f"too few live HSMs: {len(online)} of {config.hsms} answer, and the log "
                f"takes {config.quorum}; try again when more are back"
            )

    def certify(
        self, update: Update, chunks: Sequence[Chunk], online: Sequence[int]
    ) -> Certificate:
        """Every HSM that is not named absent must sign, so each failure means a fresh start."""
        while True:
            self.require_quorum(online)
            absent = tuple(sorted(set(self.roster.serving()) - set(online)))
            update = naming(self.engine, update, absent)
            signed = collect(self.fleet, online, update, chunks)
            if len(signed) == len(online):
                if signature := self._valid_sum(update, signed):
                    return Certificate(update, absent, signature)
                signed = {hsm: s for hsm, s in signed.items() if self._valid_sum(update, {hsm: s})}
            online = sorted(signed)

    def deliver(self, certificate: Certificate, hsms: Sequence[int]) -> list[int]:
        """Returns the HSMs that accepted the update."""
        for excuse in self.excuses(certificate.update.config, certificate.absent):
            hsms = self.fleet.tell(hsms, excuse)
        return self.fleet.tell(hsms, m.Accept(certificate.update, certificate.signature))

    def excuses(self, config: int, absent: Sequence[int]) -> list[m.Excuse]:
        if not absent:
            return []
        members, tree = self.roster.members, signer_tree(self.engine, self.roster, config)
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


def naming(engine: Engine, update: Update, absent: Sequence[int]) -> Update:
    """The update with these HSMs named absent."""
    digest = log_update.absent_digest(engine, absent)
    return replace(update, absent=len(absent), absent_digest=digest)


def collect(
    fleet: Fleet, hsms: Sequence[int], update: Update, chunks: Sequence[Chunk]
) -> dict[int, bytes]:
    """Answers each HSM's challenge. Returns the signatures of those that give one."""
    proposals = dict.fromkeys(hsms, m.Propose(update))
    if not update.chunks:
        return {hsm: r.signature for hsm, r in fleet.granted(proposals, m.Signature).items()}

    audits = [m.Audit(chunk) for chunk in chunks]
    signatures: dict[int, bytes] = {}
    wanted = {
        hsm: challenge.chunks
        for hsm, challenge in fleet.granted(proposals, m.Challenge).items()
        if challenge.chunks and max(challenge.chunks) < len(chunks)
    }
    while wanted:
        last = {hsm: audits[left[0]] for hsm, left in wanted.items() if len(left) == 1}
        more = {hsm: audits[left[0]] for hsm, left in wanted.items() if len(left) > 1}
        signatures |= {hsm: r.signature for hsm, r in fleet.granted(last, m.Signature).items()}
        wanted = {hsm: wanted[hsm][1:] for hsm in fleet.granted(more, m.Done)}
    return signatures
