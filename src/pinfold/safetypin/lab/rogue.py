"""A provider that makes attempts of its own, and has the HSMs sign whatever they will."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from pinfold.common.encoding import Malformed
from pinfold.engines.engine import Inauthentic
from pinfold.errors import Refused
from pinfold.primitives import elgamal, multisig
from pinfold.primitives.merkle_dictionary import Dictionary, Entry
from pinfold.safetypin import envelope, log_update
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Attempt, Endorsed, Evidence, Opening, entry_of
from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.client.notes import OpenAttempt
from pinfold.safetypin.client.recovery import read_data
from pinfold.safetypin.client.rounds import Rounds
from pinfold.safetypin.envelope import Envelope
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.log_update import Certificate, Chunk, Update
from pinfold.safetypin.provider.signing import collect, naming
from pinfold.safetypin.testbed import Testbed

Proposal = tuple[Update, list[Chunk], Dictionary]
"""An update, its chunks, and the log that it leads to."""


class Rogue:
    """It is its own client's connection, so that it can hand the HSMs evidence of its choosing."""

    def __init__(self, bed: Testbed, stolen: Iterable[int] = ()) -> None:
        self._bed, self.provider, self.thief = bed, bed.provider, Thief(bed, stolen)
        self._client = bed.new_client("rogue")
        self._client.provider, self._client.roster = self, bed.provider.log.roster
        self.engine, self.rng = self._client.engine, self._client.rng
        self._secret, self._reply_key = elgamal.keygen(self.engine, self.rng)
        self._evidence = Evidence((), ())

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes:
        asked = m.REQUEST.decode(request)
        if isinstance(asked, m.Round):
            return m.REPLY.encode(self._bed.connection.desk.relay(asked, self._evidence))
        return self._bed.connection.call(request, upload)

    def download(self, request: bytes) -> Iterator[bytes]:
        return self._bed.connection.download(request)

    # Attempts

    def attempt(self, sealed: Envelope, cluster: Sequence[int], number: int) -> Attempt:
        root = envelope.ciphertext_tree(self.engine, sealed.outer).root
        opening = Opening(sealed.binding, root, tuple(cluster), self._reply_key, self.rng(16))
        return Attempt(opening, self.provider.log.tip().head.period, number)

    def log(self, attempts: Iterable[Attempt]) -> None:
        """Honestly, in one epoch."""
        self.provider.resume()
        self.provider.log.submit([entry_of(self.engine, attempt) for attempt in attempts])
        self.provider.run_epoch()

    def evidence(self, attempt: Attempt, log: Dictionary | None = None) -> Evidence:
        """From a log that may be forged, with whatever the auditors last signed."""
        entry, attempts = entry_of(self.engine, attempt), self.provider.attempts
        proof = (log or self.true_log()).look_up(entry.identifier).siblings
        auditors = attempt.opening.binding.series.policy.auditors
        signed = filter(None, (attempts.endorsement(key, attempt.period) for key in auditors))
        return Evidence(proof, tuple(Endorsed(endorsement, proof) for endorsement in signed))

    def rounds(
        self, user: str, sealed: Envelope, attempt: Attempt, log: Dictionary | None = None
    ) -> Rounds:
        self._evidence = self.evidence(attempt, log)
        return Rounds(
            self._client.user(user), sealed, OpenAttempt(attempt, self._secret.to_bytes(32))
        )

    def recover(
        self, user: str, sealed: Envelope, attempt: Attempt, log: Dictionary | None = None
    ) -> bytes | None:
        """The user's data, if a run of t positions in the attempt's list is right."""
        rounds, t = self.rounds(user, sealed, attempt, log), self._bed.parameters.threshold
        with suppress(Refused):
            shares = sorted(rounds.outer_shares().items())
            for start in range(0, len(shares) - t + 1, t):
                with suppress(Inauthentic, Malformed):
                    rounds.inner = envelope.open_outer(
                        self.engine, t, sealed, dict(shares[start : start + t])
                    )
                    keys = CONTENTS.decode(rounds.round_two()).keys
                    return b"".join(read_data(self._client.user(user), sealed.binding.serial, keys))
        return None

    # Log updates

    def true_log(self) -> Dictionary:
        head = self.provider.log.tip().head
        return self.provider.log.dictionary(head.period, head.digest)

    def update(self, **fields: object) -> Update:
        """One that follows the provider's own log, and changes nothing unless `fields` say so."""
        tip = self.provider.log.tip()
        head = tip.head
        return replace(
            Update(head.epoch + 1, tip.config, head.period, head.digest, head.digest), **fields
        )

    def adding(self, entries: Sequence[Entry], to: Dictionary | None = None) -> Proposal:
        log = to or self.true_log()
        root, chunks = log_update.cut(self.engine, log, entries, len(entries))
        update = self.update(
            old=log.digest(), new=chunks[-1].after, chunk_root=root, chunks=len(chunks)
        )
        return update, chunks, log.extended(entries)

    def replacing(self, entry: Entry, decoys: int = 0) -> Proposal:
        """Drops the whole log for one entry, in a chunk that `decoys` honest ones follow."""
        log = Dictionary(self.engine).extended([entry])
        digests, proofs = (
            [self.true_log().digest(), log.digest()],
            [Dictionary(self.engine).extended_with_proof([entry])[1]],
        )
        for _ in range(decoys):
            log, proof = log.extended_with_proof([Entry(self.rng(32), self.rng(32))])
            digests.append(log.digest())
            proofs.append(proof)
        root, chunks = log_update.commit(self.engine, digests, proofs)
        return self.update(new=log.digest(), chunk_root=root, chunks=len(chunks)), chunks, log

    def certify(
        self, update: Update, chunks: Sequence[Chunk], asked: Collection[int]
    ) -> tuple[Certificate, list[int]]:
        """Names all others absent, signs with each stolen key, and adds up whatever it gets.

        Also returns the HSMs that were asked, and refused.
        """
        roster, stolen = self.provider.log.roster, self.thief.loot
        absent = tuple(hsm for hsm in roster.serving() if hsm not in asked and hsm not in stolen)
        update, honest = naming(self.engine, update, absent), [h for h in asked if h not in stolen]
        signatures = collect(self.provider.fleet, honest, update, chunks)
        refused = [hsm for hsm in honest if hsm not in signatures]
        total = multisig.add_signatures(
            self.engine, [*signatures.values(), *self.stolen_signatures(update)]
        )
        return Certificate(update, absent, total), refused

    def stolen_signatures(self, update: Update) -> list[bytes]:
        statement = log_update.statement(self.engine, self._bed.at_setup.deployment, update)
        secrets = (int.from_bytes(states[0].secrets.log) for states in self.thief.loot.values())
        return [multisig.sign(self.engine, secret, statement) for secret in secrets]

    def deliver(self, certificate: Certificate, hsms: Sequence[int]) -> list[int]:
        return self.provider.log.signing.deliver(certificate, hsms)
