"""A salt that the HSMs keep, so that watching a recovery gives no test of the PIN (6.3 and 8)."""

from collections.abc import Iterator

from pinfold.errors import StoreDamaged
from pinfold.hardware.block_store import MemoryStore
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.attempts import Target
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.history import History, read_history
from pinfold.safetypin.client.rounds import Rounds, WrongCluster
from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.errors import TooFewHsms
from pinfold.safetypin.replay import Replay
from pinfold.safetypin.series import SALT_FETCHES, Series


class HiddenSalt:
    """Fetching it is a logged attempt that needs no PIN. It is destroyed only after a recovery."""

    def __init__(self, user: User, serial: bytes, sealed: Envelope) -> None:
        client, notes = user.client, user.notes
        self._user, self._series = user, sealed.binding.series
        target = Target(user, serial, sealed)
        holders = cluster_of(client.engine, client.roster, self._series, b"")
        self._rounds = Rounds(user, sealed, target.attempt(holders, None))
        if target.root not in notes.progress.hidden_salts:
            try:
                self._rounds.round_one()
            except WrongCluster as failure:
                kind = StoreDamaged if failure.certain else TooFewHsms
                raise kind("the HSMs' shares do not open the envelope of the hidden salt") from None
            notes.advance(
                hidden_salts=notes.progress.hidden_salts | {target.root: self._rounds.read()}
            )
        self.value = notes.progress.hidden_salts[target.root]

    def destroy(self, backups: Series) -> str | None:
        """Returns why the PIN should not be used again, or None if the log shows no reason."""
        if not self._rounds.revoke():
            return "too few HSMs have destroyed the salt yet"
        user, series = self._user, self._series
        fetches = read_history(user, m.Lane.SALT_FETCHES, beyond=SALT_FETCHES)
        guesses = read_history(user)
        # A log from before the punctures could be missing a fetch that they did not stop.
        fresh = min(fetches.epoch, guesses.epoch) >= self._rounds.last_epoch
        if not fresh or len(fetches.values) < series.attempts(fetches.period).stop:
            return "the provider does not show the whole of its latest log"
        salt_used, replay = user.notes.progress.salt_used, self._replay(guesses)
        if not set(_since(series, fetches, replay)) <= salt_used.keys():
            return "another device has fetched the salt"
        # A decoy has the PIN hashed with a salt of the provider's choosing.
        others = set(_since(backups, guesses, replay)) - salt_used.keys()
        if others or not set(salt_used.values()) <= {self.value, None}:
            return "an earlier attempt may have used a salt that is not secret"
        return None

    def _replay(self, history: History) -> Replay | None:
        """Only a replay shows what the log held before it was collected."""
        if history.period == self._series.period:
            return None
        client = self._user.client
        replay = Replay(client.engine, client.roster.at_setup(), MemoryStore())
        replay.follow(client.epochs_from)
        if replay.position.head.period < history.period:
            raise StoreDamaged("the store is damaged: the provider does not show its whole log")
        return replay


def _since(series: Series, history: History, replay: Replay | None) -> Iterator[bytes]:
    """The commitments in a series' account, from where that series began."""
    for number, value in enumerate(history.values):
        if value and (history.period, number) >= series.start:
            yield value
    for period, number, seen in replay.attempts(series.account) if replay else ():
        if (period, number) >= series.start:
            yield seen.value
