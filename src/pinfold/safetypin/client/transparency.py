"""Auditing the log, and vouching for it as an external auditor (section 6.3)."""

from pinfold.hardware.block_store import BlockStore
from pinfold.primitives import ecdsa
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import Endorsement, endorsed_statement
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.replay import Replay
from pinfold.safetypin.results import AuditResult, LoggedAttempt, RosterChange
from pinfold.safetypin.series import salt_account


def audit(
    client: Client, store: BlockStore, account: bytes | None, auditor_secret: int | None = None
) -> AuditResult:
    """Replays the log into `store`. With a secret, signs where that leads. Raises Unproven."""
    engine, replay = client.engine, Replay(client.engine, client.roster.at_setup(), store)
    replay.follow(client.epochs_from)
    head, roster = replay.position.head, replay.roster
    if auditor_secret and head.epoch:
        key = engine.public_key(auditor_secret)
        for period, digest in ((head.period - 1, head.sealed), (head.period, head.digest)):
            if period >= 0 and any(digest):
                statement = endorsed_statement(engine, roster.deployment, period, digest)
                endorsement = Endorsement(digest, ecdsa.sign(engine, auditor_secret, statement))
                client.ask(m.Endorse(key, period, endorsement), m.Acknowledged)

    lanes = {"guess": account, "salt fetch": salt_account(engine, account)} if account else {}
    attempts = [
        LoggedAttempt(
            epoch=seen.epoch, period=period, number=number, kind=kind, commitment=seen.value.hex()
        )
        for kind, lane in lanes.items()
        for period, number, seen in replay.attempts(lane)
    ]
    changes = tuple(
        RosterChange(epoch=epoch, joined=tuple(range(old.seats, new.seats)), left=left)
        for epoch, old, new, left in zip(
            replay.position.changes,
            roster.configs,
            roster.configs[1:],
            roster.departures,
            strict=False,
        )
    )
    return AuditResult(
        epochs=head.epoch,
        entries=replay.position.entries,
        collections=head.period,
        digest=head.digest.hex(),
        roster_changes=changes,
        account=account.hex() if account else None,
        attempts=tuple(sorted(attempts, key=lambda attempt: attempt.epoch)),
    )
