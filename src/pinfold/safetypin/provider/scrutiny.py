"""What the provider checks of a user's request before it changes anything."""

from pinfold.common.encoding import pack
from pinfold.errors import Conflict, InputError, TooLarge
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.envelope import Envelope, most_bytes
from pinfold.safetypin.errors import BackupSpent
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.series import Role, Series, canonical_user, salt_series

MAX_ESCROWS = 1000  # for one backup


def check_user(user: str) -> None:
    if canonical_user(user) != user:
        raise InputError("the user's name is not in its canonical form")


def check_series(provider: Provider, user: str, series: Series) -> None:
    if series.account != provider.attempts.account(user, m.lane_of(series)):
        raise InputError(f"the request is about a series that is not {user!r}'s")
    if series.config > provider.log.tip().config:
        raise InputError("the request names a roster that the log does not have")


def check_hsms(provider: Provider, hsms: list[int]) -> None:
    if len(set(hsms)) < len(hsms):
        raise InputError("the request names an HSM twice")
    if not set(hsms) <= set(provider.log.roster.serving()):
        raise Conflict("the request names an HSM that is not in the fleet; try again")


def check_upload(provider: Provider, upload: m.Upload) -> None:
    user, series = upload.user, upload.envelope.binding.series
    check_user(user)
    _check_envelope(provider, user, upload.envelope, Role.BACKUP)
    wanted = salt_series(provider.engine, series) if series.policy.protect_salt else None
    if wanted != (upload.salt_envelope and upload.salt_envelope.binding.series):
        raise InputError("the salt's envelope does not go with the backup's")
    if upload.salt_envelope:
        _check_envelope(provider, user, upload.salt_envelope, Role.SALT)
    if provider.puncturer.count(series).commitments:
        raise BackupSpent("this series has been revoked; the next backup will take a new salt")
    if provider.attempts.guesses_left(series) < max(1, upload.guesses_left):
        raise Conflict(f"an attempt for {user!r} was logged during this upload; try again")
    if len(provider.shelf.base(upload)) >= m.MAX_PARTS:
        raise TooLarge(f"a backup can have {m.MAX_PARTS} parts")


def check_escrow(provider: Provider, user: str, escrow: m.Escrow) -> None:
    _check_envelope(provider, user, escrow.envelope, Role.ESCROW)
    if len(provider.shelf.escrows(user)) >= MAX_ESCROWS:
        raise TooLarge(f"a backup can have {MAX_ESCROWS:,} escrowed keys")


def check_round(provider: Provider, request: m.Round) -> None:
    user, claims = request.user, request.claims
    orders = len(claims if isinstance(request, m.RoundOne) else request.orders)
    if not len({claim.hsm for claim in claims} - {None}) == len(claims) == orders > 0:
        raise InputError("a round takes one claim and one order for each of its HSMs")
    if any(claim.attempt != claims[0].attempt for claim in claims):
        raise InputError("the claims of a round must be of one attempt")
    binding, item = claims[0].binding, provider.shelf.find(user)
    check_series(provider, user, binding.series)
    # A request that came late could puncture the series of a newer upload.
    stored = [item.envelope, item.salt_envelope]
    if binding.series.role == Role.ESCROW:
        stored = [escrow.envelope for escrow in provider.shelf.escrows(user)]
    if binding not in [sealed.binding for sealed in stored if sealed]:
        raise Conflict(f"the backup of {user!r} has just been replaced; try again")


def _check_envelope(provider: Provider, user: str, envelope: Envelope, role: Role) -> None:
    binding = envelope.binding
    if (binding.deployment, binding.series.role) != (provider.at_setup.deployment, role):
        raise InputError("the envelope is for another deployment or purpose")
    if len(envelope.outer.shares) != provider.parameters.cluster:
        raise InputError("the envelope does not hold one share for each HSM of a cluster")
    if len(pack(envelope)) > most_bytes(provider.parameters):
        raise TooLarge("the envelope is larger than any that these parameters give")
    check_series(provider, user, binding.series)
