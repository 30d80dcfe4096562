"""A client checks for itself what the log holds of its user's attempts.

Asking the cluster shows the provider which HSMs it is, and so, after a search, the PIN. That is
safe only once the guess is really spent. It is also why attempts are numbered for each user
rather than for each envelope, and why the client wants proof of every earlier number: otherwise a
provider could have a guess spent on a decoy, and keep the real backup's guess for itself.
"""

from dataclasses import dataclass

from pinfold.primitives.merkle_dictionary import EMPTY, lookup_holds
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.client.client import User
from pinfold.safetypin.errors import Unproven
from pinfold.safetypin.log_update import certificate_holds
from pinfold.safetypin.series import Series


@dataclass(frozen=True)
class History:
    """What a quorum has signed of one account, in one period."""

    epoch: int
    period: int
    values: tuple[bytes | None, ...]  # by number; at least one is free

    @property
    def made(self) -> int:
        """The attempts before the first free number."""
        return self.values.index(None)

    def guesses_left(self, series: Series) -> int:
        return series.guesses_left(self.period, self.made)


def read_history(user: User, lane: m.Lane = m.Lane.GUESSES, beyond: int = 0) -> History:
    return check_history(
        user, lane, user.client.ask(m.GetHistory(user.name, lane, beyond), m.History)
    )


def check_history(user: User, lane: m.Lane, shown: m.History) -> History:
    """Raises Unproven unless the latest roster's quorum has signed a log that bears this out."""
    client, engine, certificate = user.client, user.client.engine, shown.certificate
    epoch, period, digest, config = 0, 0, EMPTY, 0
    if certificate:
        update = certificate.update
        epoch, period, digest, config = update.epoch, update.period, update.new, update.next_config
    if config > client.roster.config.epoch:
        client.follow_roster()
    with engine.meter.phase("log"):
        account, numbers = user.account_in(lane), range(len(shown.lookups))
        identifiers = [identifier_of(engine, account, period, number) for number in numbers]
        paths = list(zip(identifiers, shown.lookups, strict=True))
        values = tuple(lookup.value_of(identifier) for identifier, lookup in paths)
        if (
            None in values
            and config == client.roster.config.epoch
            and (certificate is None or certificate_holds(engine, client.roster, certificate))
            and all(lookup_holds(engine, digest, *path) for path in paths)
        ):
            return History(epoch, period, values)
    raise Unproven("the provider cannot prove that the HSMs have logged this user's attempts")
