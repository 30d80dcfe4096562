"""The service provider. It stores everything large, and is trusted with nothing secret."""

from collections.abc import Iterable, Iterator, Sequence

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import InputError, Refused
from pinfold.hardware.blob_store import BlobStore
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.link import Link
from pinfold.primitives.merkle_dictionary import Entry
from pinfold.safetypin import hsm_messages
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Claim, identifier_of
from pinfold.safetypin.envelope import Series
from pinfold.safetypin.errors import GuessesSpent
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.log import Log
from pinfold.safetypin.provider.shelf import Shelf
from pinfold.safetypin.provider.signing import Signing
from pinfold.safetypin.provider.slot_keys import slot_keys
from pinfold.safetypin.provider.trees import Trees
from pinfold.safetypin.roster import Roster


class Provider:
    """Holds nothing between calls, so a crash loses nothing and processes can take turns."""

    def __init__(
        self,
        engine: Engine,
        roster: Roster,
        links: Sequence[Link],
        store: BlockStore,
        blobs: BlobStore,
        rng: Random,
    ) -> None:
        self._engine = engine
        self._parameters = roster.parameters
        self.fleet = Fleet(links)
        self.log = Log(engine, store, Signing(engine, roster, self.fleet))
        self.trees = Trees(engine, roster.parameters, store, self.fleet)
        self.shelf = Shelf(store, blobs, rng)

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes:
        return m.REPLY.encode(self._answer(m.REQUEST.decode(request), upload))

    def download(self, request: bytes) -> Iterator[bytes]:
        wanted = m.REQUEST.decode(request)
        if not isinstance(wanted, m.Download):
            raise InputError("only a download is answered with a stream")
        item = self.shelf.find(wanted.user)
        if item.envelope.binding.serial != wanted.serial:
            raise Refused("the backup was replaced while it was being recovered")
        return self.shelf.read(wanted.user, item)

    def survey(self) -> list[int]:
        """Finishes what a crash or an outage left half done. Returns the HSMs in service."""
        online = self.log.survey()
        self.trees.settle_all()
        return online

    def usage(self, series: Series) -> m.Usage:
        commitments: list[bytes] = []
        while value := self.log.value(identifier_of(self._engine, series, len(commitments))):
            commitments.append(value)
        return m.Usage(tuple(commitments), self.trees.punctures(series))

    def _answer(self, request: m.Request, upload: Iterable[bytes]) -> m.Reply:
        fleet = range(self._parameters.hsms)
        match request:
            case m.GetUsage(series):
                self.trees.settle_all()
                return self.usage(series)
            case m.GetSlotKeys(series):
                self.survey()  # a store that was rolled back could never return this backup
                return m.FleetKeys(tuple(slot_keys(self.trees, series, hsm) for hsm in fleet))
            case m.Upload(user, envelope):
                return m.Stored(self.shelf.put(user, envelope, upload))
            case m.FindBackup(user):
                offline = tuple(sorted(set(fleet) - set(self.survey())))
                item = self.shelf.find(user)
                self.shelf.check(user, item)
                usage = self.usage(item.envelope.binding.series)
                return m.Backup(item.envelope, item.size, usage, offline)
            case m.LogAttempt():
                return self._log_attempt(request)
            case m.RoundOne(claims):
                return m.Answers(tuple(map(self._decrypt, claims)))
            case m.RoundTwo(claims, ciphertexts) if len(claims) == len(ciphertexts):
                hsms = [self._hsm(claim) for claim in claims]
                return m.Answers(tuple(map(self.trees.puncture, hsms, claims, ciphertexts)))
        raise InputError("the provider cannot answer this request")

    def _log_attempt(self, request: m.LogAttempt) -> m.Logged:
        binding = self.shelf.find(request.user).envelope.binding
        if request.number >= binding.guesses:
            raise GuessesSpent(f"no guesses left: all {binding.guesses} are spent")
        identifier = identifier_of(self._engine, binding.series, request.number)
        entry = Entry(identifier, request.commitment)
        taken = self.log.value(identifier)
        if taken not in (None, entry.value):
            raise Refused("another attempt has just used this guess; try again")
        while (proof := self.log.prove(entry)) is None:
            online = self.survey()
            self.log.signing.require_quorum(online)  # before the guess counts as spent
            if entry not in self.log.tip().queue:
                self.log.submit([entry])
            self.log.update(online)
        return m.Logged(proof)

    def _decrypt(self, claim: Claim) -> hsm_messages.Answer | hsm_messages.Refusal:
        return self.fleet.ask(self._hsm(claim), hsm_messages.Decrypt(claim), hsm_messages.Answer)

    def _hsm(self, claim: Claim) -> int:
        if claim.hsm is None or claim.hsm >= self._parameters.hsms:
            raise InputError("the request names an HSM that is not in the fleet")
        return claim.hsm
