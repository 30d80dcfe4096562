"""Setting up a fleet, and changing its roster. These steps must be run honestly (section 2).

Whoever runs them is the authority. Its key stands for an HSM maker's attestation: without it the
provider could fill the fleet with HSMs of its own.
"""

from collections.abc import Callable, Sequence

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import DeviceUnavailable, InputError, Refused
from pinfold.hardware.block_store import BlockStore
from pinfold.hardware.link import Link
from pinfold.primitives import ecdsa, elgamal, multisig
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import quotes
from pinfold.safetypin.errors import Unproven
from pinfold.safetypin.log_update import certificate_holds, follow_change
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.provider.attempts import NAMING_SECRET
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.keyrings import Keyrings
from pinfold.safetypin.provider.log import GENESIS, Reconfigure
from pinfold.safetypin.provider.rotation import Rotation
from pinfold.safetypin.roster import (
    Change,
    Config,
    Decree,
    Member,
    Roster,
    amend,
    decree_statement,
    first_config,
    proves_possession,
)


def set_up(
    engine: Engine,
    parameters: Parameters,
    link_to: Callable[[int], Link],
    store: BlockStore,
    rng: Random,
) -> tuple[Roster, int]:
    """Has blank HSMs make their keys, and tells each who the others are.

    Returns the roster and the authority's secret key.
    """
    fleet, deployment, seats = Fleet(link_to), rng(16), range(parameters.hsms)
    authority, authority_key = elgamal.keygen(engine, rng)
    members = _introduce(fleet, seats, deployment, parameters, authority_key)
    for hsm, member in enumerate(members):
        if not proves_possession(engine, member):
            raise Refused(f"HSM {hsm} cannot prove that it holds its log key")
    config = first_config(engine, parameters, members)
    rotation = Rotation(engine, parameters, store, Keyrings(parameters, store), fleet)
    _enrol(rotation, seats, config, m.Head())
    quotes.certify(engine, authority, deployment, link_to, seats, store)

    naming_key = None
    if parameters.opaque_ids:
        secret, naming_key = multisig.keygen(engine, rng)
        store.write({"naming": NAMING_SECRET.encode(secret.to_bytes(32))})
    store.write(GENESIS)
    return Roster(
        deployment, parameters, authority_key, naming_key, members, (config,), ()
    ), authority


def change_roster(
    provider: Provider,
    authority: int,
    provision: Callable[[int], None],
    *,
    join: int = 0,
    leave: Sequence[int] = (),
) -> None:
    """Adds blank HSMs, or takes members out, through the log."""
    engine, log, interrupted = provider.engine, provider.log, provider.log.tip().step
    if engine.public_key(authority) != provider.at_setup.authority_key:
        raise InputError("the authority's key is not this deployment's")
    log.signing.require_quorum(provider.resume())
    provider.run_epoch()
    if isinstance(interrupted, Reconfigure) and (
        (len(interrupted.change.joined), interrupted.change.left) == (join, tuple(leave))
    ):
        return

    roster, head = _proven_state(provider)
    seats = range(roster.config.seats, roster.config.seats + join)
    for seat in seats:
        provision(seat)
    joined = _introduce(
        provider.fleet, seats, roster.deployment, roster.parameters, roster.authority_key
    )
    change = Change(joined, tuple(leave))
    config = amend(engine, roster, change).config
    # A newcomer starts from the present roster, and learns of its own seat as the others do.
    _enrol(provider.rotation, seats, roster.config, head)
    link_to, store = provider.fleet.link_to, provider.store
    quotes.certify(engine, authority, roster.deployment, link_to, seats, store)
    signature = ecdsa.sign(engine, authority, decree_statement(engine, roster.deployment, config))
    log.schedule(Reconfigure(change, Decree(config, signature)))
    provider.run_epoch()
    provider.resume()


def _introduce(
    fleet: Fleet, seats: range, deployment: bytes, parameters: Parameters, authority_key: bytes
) -> tuple[Member, ...]:
    for seat in seats:
        fleet.insist(seat, m.Generate(deployment, seat, parameters, authority_key), m.Done)
    return tuple(fleet.insist(seat, m.Introduce(), m.Introduction).member for seat in seats)


def _enrol(rotation: Rotation, seats: range, config: Config, head: m.Head) -> None:
    for seat in seats:
        rotation.fleet.insist(seat, m.Enrol(config, head), m.Done)
    if not rotation.start(seats):
        raise DeviceUnavailable("a new HSM failed while it was making its first key")


def _proven_state(provider: Provider) -> tuple[Roster, m.Head]:
    """The roster and the head that a newcomer is given, from certificates alone."""
    engine, log, roster, tip = provider.engine, provider.log, provider.at_setup, provider.log.tip()
    for epoch in log.changes(0, tip.config):
        roster = follow_change(engine, roster, epoch)
    if not tip.head.epoch:
        return roster, m.Head()
    certificate = log.certificate(tip.head.epoch)
    update = certificate.update
    if update.next_config != roster.config.epoch or not certificate_holds(
        engine, roster, certificate
    ):
        raise Unproven("the provider cannot prove the state of its log")
    return roster, m.Head(update.epoch, update.period, update.new)
