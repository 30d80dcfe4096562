"""What a client makes of the provider's account of the fleet, and of each backup."""

from collections.abc import Mapping

from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.notes import Notes, OpenAttempt
from pinfold.safetypin.results import BackupState, BackupStatus, Status
from pinfold.safetypin.series import named_account


def status(client: Client, standings: Mapping[str, m.Standing]) -> Status:
    fleet, roster = client.ask(m.GetFleet(), m.FleetSummary), client.roster
    parameters = roster.parameters
    return Status(
        backend=fleet.backend,
        caveat=fleet.caveat,
        fingerprint=roster.fingerprint().hex(),
        config_epoch=roster.config.epoch,
        hsms=roster.config.hsms,
        online=fleet.online,
        quorum=roster.config.quorum,
        cluster=parameters.cluster,
        threshold=parameters.threshold,
        guesses=parameters.guesses,
        guess_policy=parameters.guess_policy,
        period=fleet.period,
        collections_left=parameters.collections - fleet.period,
        opaque_ids=parameters.opaque_ids,
        slots=parameters.slots,
        lazy=parameters.lazy,
        generations=parameters.generations,
        key_generation=fleet.key_generation,
        key_fill=fleet.key_fill,
        rotating=fleet.rotating,
        punctures_owed=fleet.owed,
        log_epoch=fleet.epoch,
        log_entries=fleet.entries,
        backups=tuple(_backup_status(client, *item) for item in standings.items()),
    )


def _backup_status(client: Client, user: str, standing: m.Standing) -> BackupStatus:
    parameters, outlook, policy = client.roster.parameters, standing.outlook, standing.series.policy
    notes = Notes(client.vault, named_account(client.engine, client.roster.deployment, user))
    begun = any(_is_under_way(kept, standing) for kept in notes.progress.attempts)
    spent = parameters.is_spent_by(standing.punctures)
    state: BackupState = "stored" if standing.guesses_left else "locked"
    if standing.damaged:
        state = "damaged"
    elif outlook.expired and not standing.punctures:
        state = "expired"
    elif begun or (standing.escrowed and standing.punctures):
        state = "unfinished"
    elif spent:
        state = "spent"
    # Shares that have been given no longer need their keys.
    needs_keys = not spent and (state != "locked" or parameters.collections > 0)
    return BackupStatus(
        user=user,
        stored_size=standing.size,
        parts=standing.parts,
        guesses_left=standing.guesses_left,
        state=state,
        renew=needs_keys and outlook.rotations <= 0,
        rotations_left=outlook.rotations,
        recoveries_left=outlook.recoveries,
        revoked=parameters.is_revoked_by(standing.punctures) and not standing.escrowed,
        punctures_owed=standing.owed,
        auditors=tuple(key.hex() for key in policy.auditors),
        protect_salt=policy.protect_salt,
    )


def _is_under_way(kept: OpenAttempt, standing: m.Standing) -> bool:
    """Whether the attempt is at this backup, and has got as far as the provider."""
    attempt = kept.attempt
    left_before = standing.series.guesses_left(attempt.period, attempt.number)
    at_this = attempt.opening.binding.serial == standing.serial
    return at_this and (kept.logged or standing.guesses_left < left_before)
