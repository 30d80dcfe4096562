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

    def attempts(self, account: bytes) -> list[Entry]:
        """One user's entries, in order, with any that are still queued."""
        entries: list[Entry] = []
        while True:
            identifier = identifier_of(self._engine, account, len(entries))
            if (value := self.log.value(identifier)) is None:
                return entries
            entries.append(Entry(identifier, value))

    def _answer(self, request: m.Request, upload: Iterable[bytes]) -> m.Reply:
        fleet = range(self._parameters.hsms)
        match request:
            case m.GetHistory(account):
                return self._history(account)
            case m.CountPunctures(series):
                self.trees.settle_all()
                return m.Punctures(self.trees.punctures(series))
            case m.GetSlotKeys(series):
                self.survey()  # a store that was rolled back could never return this backup
                return m.FleetKeys(tuple(slot_keys(self.trees, series, hsm) for hsm in fleet))
            case m.Upload(user, envelope):
                return m.Stored(self.shelf.put(user, envelope, upload))
            case m.FindBackup(user):
                self.survey()
                item = self.shelf.find(user)
                self.shelf.check(user, item)
                series = item.envelope.binding.series
                made = tuple(entry.value for entry in self.attempts(series.account))
                return m.Backup(item.envelope, item.size, made, self.trees.punctures(series))
            case m.LogAttempt():
                return self._log_attempt(request)
            case m.RoundOne(claims):
                return m.Answers(tuple(map(self._decrypt, claims)))
            case m.RoundTwo(claims, ciphertexts) if len(claims) == len(ciphertexts):
                hsms = [self._hsm(claim) for claim in claims]
                return m.Answers(tuple(map(self.trees.puncture, hsms, claims, ciphertexts)))
        raise InputError("the provider cannot answer this request")

    def _log_attempt(self, request: m.LogAttempt) -> m.History:
        """Asking again for an attempt that is logged costs nothing."""
        binding = self.shelf.find(request.user).envelope.binding
        account, number = binding.series.account, request.number
        if number not in binding.attempts:
            raise GuessesSpent("no guesses left at this backup")
        entry = Entry(identifier_of(self._engine, account, number), request.commitment)
        made = self.attempts(account)
        if number == len(made):
            online = self.survey()
            self.log.signing.require_quorum(online)  # before the guess counts as spent
            self.log.submit([entry])
            self.log.update(online)
        elif entry not in made:
            raise Refused("another attempt has just used this guess; try again")
        return self._history(account)

    def _history(self, account: bytes) -> m.History:
        entries = self.attempts(account)
        if set(entries) & set(self.log.tip().queue):
            self.log.update(self.survey())
        attempts = tuple(m.LoggedAttempt(entry.value, self.log.prove(entry)) for entry in entries)
        return m.History(attempts, self.log.certificate(self.log.tip().epoch) if entries else None)

    def _decrypt(self, claim: Claim) -> hsm_messages.Answer | hsm_messages.Refusal:
        return self.fleet.ask(self._hsm(claim), hsm_messages.Decrypt(claim), hsm_messages.Answer)

    def _hsm(self, claim: Claim) -> int:
        if claim.hsm is None or claim.hsm >= self._parameters.hsms:
            raise InputError("the request names an HSM that is not in the fleet")
        return claim.hsm
