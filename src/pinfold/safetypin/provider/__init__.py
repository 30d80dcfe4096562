"""The service provider. It stores everything large, and is trusted with nothing secret.

All that matters is in its store, so a crash loses nothing and processes can take turns.
`Provider` is what the operator drives, and `Desk` is what answers clients.
"""

from collections.abc import Callable, Collection
from contextlib import suppress

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import InputError, Refused
from pinfold.hardware.blob_store import BlobStore
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.link import Link
from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.provider.attempts import Attempts
from pinfold.safetypin.provider.debts import Debts
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.keyrings import Keyrings
from pinfold.safetypin.provider.log import Collect, Log
from pinfold.safetypin.provider.punctures import Puncturer
from pinfold.safetypin.provider.renewal import outlook
from pinfold.safetypin.provider.rotation import Rotation
from pinfold.safetypin.provider.shelf import Shelf
from pinfold.safetypin.provider.slot_keys import KeyDesk
from pinfold.safetypin.provider.survey import finish_departures, survey
from pinfold.safetypin.roster import Roster


class Provider:
    def __init__(
        self,
        engine: Engine,
        at_setup: Roster,
        link_to: Callable[[int], Link],
        store: BlockStore,
        blobs: BlobStore,
        rng: Random,
    ) -> None:
        self.engine, self.store, self.fleet = engine, store, Fleet(link_to)
        self.at_setup, self.parameters = at_setup, at_setup.parameters
        self.log = Log(engine, at_setup, store, self.fleet)
        self.keyrings = Keyrings(self.parameters, store)
        self.rotation = Rotation(engine, self.parameters, store, self.keyrings, self.fleet)
        self.keys = KeyDesk(engine, self.parameters, store, self.keyrings, self.fleet)
        self.puncturer = Puncturer(engine, self.parameters, store, self.rotation, self.fleet)
        self.attempts = Attempts(engine, store, self.log)
        self.debts = Debts(engine, store, self.attempts, self.puncturer)
        self.shelf = Shelf(store, blobs, rng)
        self.online: list[int] = []  # when it last looked

    def resume(self) -> list[int]:
        """Finishes what a crash or an outage left half done. Returns the HSMs in service."""
        self._survey()
        if self.log.tip().step:
            with suppress(TooFewHsms):
                self.log.update(self.online)
                self._survey()
        self.puncturer.settle_all()
        self.rotation.settle(self.due())
        self.debts.pay(set(self.online), set(self.log.roster.serving()))
        return self.online

    def run_epoch(self) -> None:
        """Logs every attempt that waits, with the HSMs that `resume` found. Raises TooFewHsms."""
        self.online = self.log.update(self.online)

    def due(self) -> list[int]:
        """The HSMs in service whose next keys need work."""
        return sorted(set(self.keyrings.due()).intersection(self.online))

    def tend(self) -> None:
        """One slice of work on each of those keys."""
        self.rotation.step(self.due())

    def rotate(self) -> list[int]:
        """Rotates every HSM now. Returns those that are away, and will rotate on their return."""
        serving = self.log.roster.serving()
        self.rotation.order(serving)
        self.resume()
        waiting = self.rotation.finish(serving)
        self.rotation.close_order()
        return waiting

    def collect(self) -> None:
        """Starts an empty log, and so a new period of guesses (section 6.2)."""
        interrupted = isinstance(self.log.tip().step, Collect)
        self.log.signing.require_quorum(self.resume())
        if not interrupted:
            allowed = self.parameters.collections
            if not allowed:
                raise Refused("the HSMs will not collect this log: its guesses are in total")
            if self.log.tip().head.period >= allowed:
                raise Refused(f"the HSMs will not collect the log again: all {allowed} are used")
            self.log.schedule(Collect())
        self.run_epoch()

    def forget(self, hsms: Collection[int]) -> None:
        """Stops waiting for HSMs that have left to wipe themselves, after asking once more."""
        self.resume()
        roster = self.log.roster
        gone = set(range(roster.config.seats)).difference(roster.serving())
        if others := set(hsms) - gone:
            raise InputError(f"HSM {min(others)} has not left the fleet, so it cannot be forgotten")
        finish_departures(self.store, hsms)

    def put_at_risk(self, leaving: Collection[int]) -> list[str]:
        """The users whose backups are safe now, and would not be without these HSMs."""
        roster = self.log.roster
        rings = self.keyrings.of(roster.serving())
        staying = {hsm: ring for hsm, ring in rings.items() if hsm not in leaving}
        bindings = {user: self.shelf.find(user).envelope.binding for user in self.shelf.users()}
        return [
            user
            for user, binding in bindings.items()
            if outlook(roster, staying, binding).rotations
            < 0
            <= outlook(roster, rings, binding).rotations
            and not self.parameters.is_spent_by(self.puncturer.count(binding.series).count)
        ]

    def _survey(self) -> None:
        self.online = []  # in case the store turns out to have been rolled back
        self.online = survey(self.engine, self.store, self.log, self.keyrings, self.fleet)
