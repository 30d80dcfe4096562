"""What a client remembers between backups: the user's policy, and the series to go on with."""

from dataclasses import dataclass

from msgspec.structs import replace

from pinfold.errors import InputError
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.history import History, read_history
from pinfold.safetypin.client.notes import SeriesNote
from pinfold.safetypin.series import Policy, Role, Series, salt_series


@dataclass(frozen=True)
class Wishes:
    """Changes to a user's policy. None keeps what this client last used."""

    guesses: int | None = None
    auditors: tuple[bytes, ...] | None = None
    protect_salt: bool | None = None


def policy_for(user: User, wishes: Wishes) -> Policy:
    most = user.client.roster.parameters.guesses
    changes = {name: value for name, value in vars(wishes).items() if value is not None}
    policy = replace(user.notes.policy.read() or Policy(most), **changes)
    if type(policy.guesses) is not int or not 1 <= policy.guesses <= most:
        raise InputError(f"guesses must be a whole number from 1 to this deployment's {most}")
    return policy


def at_least(user: User, offered: Policy) -> Policy:
    """A policy from the provider, made as strict as the one that this client remembers."""
    own = user.notes.policy.read() or offered
    return Policy(
        guesses=min(own.guesses, offered.guesses),
        auditors=own.auditors or offered.auditors,
        protect_salt=own.protect_salt or offered.protect_salt,
    )


def remember_policy(user: User, policy: Policy) -> None:
    """So that a later backup does not drop an auditor or a hidden salt by saying nothing."""
    if policy == Policy(user.client.roster.parameters.guesses):
        user.notes.policy.erase()
    elif policy != user.notes.policy.read():
        user.notes.policy.write(policy)


def choose_series(
    user: User, policy: Policy, last: SeriesNote | None, history: History, *, may_continue: bool
) -> SeriesNote:
    """Keeps the last salt while it is usable (section 8).

    A new upload then gives nobody more guesses, and one recovery revokes the older uploads too.
    The salt comes from the client's own notes, as a provider could offer one that suits it.
    """
    client, seen, first = user.client, (history.period, history.made), history.made
    fetches = read_history(user, m.Lane.SALT_FETCHES) if policy.protect_salt else None
    if last and history.guesses_left(last.series):
        # No HSM punctures without a logged attempt, whatever the provider says.
        punctures = user.punctures(last.series) if seen > last.series.start else m.Punctures(0, ())
        start = last.series.attempts(history.period).start
        if not punctures.count and start <= first < start + policy.guesses:
            unchanged = may_continue and last.series.policy == policy and not punctures.commitments
            if unchanged and _is_sound(user, last.series, fetches):
                return replace(last, seen=seen)
            first = start  # a new salt, with the guesses that the old one has left
    series = Series(
        account=user.account,
        salt=client.rng(16),
        role=Role.BACKUP,
        policy=policy,
        config=client.roster.config.epoch,
        period=history.period,
        first_attempt=first,
        first_fetch=fetches.made if fetches else 0,
    )
    earlier = last.earlier + 1 if last else 0
    return SeriesNote(series, client.rng(32) if fetches else b"", seen, earlier)


def _is_sound(user: User, series: Series, fetches: History | None) -> bool:
    """Whether enough of its HSMs still serve, and any hidden salt can still be fetched."""
    roster, seats = user.client.roster, user.client.roster.serving(series.config)
    if len(set(seats) - set(roster.serving())) > roster.parameters.tolerated(len(seats)) // 2:
        return False
    return not fetches or fetches.guesses_left(salt_series(user.client.engine, series)) > 0
