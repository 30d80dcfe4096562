"""What a cheating or confused provider tries. Each runs in a copy of the world, whatever its state.

A cheat asserts only that honest users are unharmed. The ledger judges what the HSMs answered.
"""

from contextlib import suppress

from msgspec.structs import replace

from pinfold.engines.bls12_381 import G2_IDENTITY, ORDER
from pinfold.errors import Refused
from pinfold.primitives import elgamal, location_hiding, multisig
from pinfold.primitives.merkle_dictionary import Dictionary
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.attempt import claims_of, entry_of
from pinfold.safetypin.client import upkeep
from pinfold.safetypin.envelope import Binding, Envelope, cluster_of
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.log_update import Certificate
from pinfold.safetypin.provider.log import Collect
from pinfold.safetypin.provider.signing import collect, naming
from pinfold.safetypin.roster import Decree
from pinfold.safetypin.series import Policy, Role, Series
from pinfold.safetypin.testbed import back_up_bytes, recover_bytes
from simulation.world import AUDITOR


class Cheater(Rogue):
    """Has stolen one HSM, and goes after an envelope that allows one guess."""

    def __init__(self, world):
        self.world, self.bed, self.fleet = world, world.bed, world.bed.provider.fleet
        self.everyone = list(world.bed.provider.log.roster.serving())
        self.stolen, self.honest = self.everyone[-1], self.everyone[:-1]
        super().__init__(world.bed, [self.stolen])
        self.target, self.n = self.envelope(), world.bed.parameters.cluster

    def envelope(self, auditors=()):
        rng, n = self.rng, self.bed.parameters.cluster
        series = Series(rng(32), rng(16), Role.BACKUP, Policy(1, auditors), 0, 0, 0, 0)
        shares = tuple(elgamal.Untagged(rng(33), rng(32)) for _ in range(n))
        binding = Binding(self.bed.at_setup.deployment, series, 0, rng(16))
        return Envelope(binding, location_hiding.Ciphertext(shares, b""), b"")

    def guess(self, number=0, cluster=None, **changes):
        return replace(
            self.attempt(self.target, cluster or self.honest[: self.n], number), **changes
        )

    def entry(self, attempt):
        return entry_of(self.engine, attempt)

    def ask(self, attempt, log=None, *, everyone=False, **changes):
        evidence = self.evidence(attempt, log)
        for claim in claims_of(self.engine, attempt, self.target.outer):
            for hsm in self.honest if everyone else [claim.hsm]:
                self.fleet.ask(hsm, m.Decrypt(replace(claim, **changes), evidence), m.Answer)

    def spend(self, attempt=None):
        attempt = attempt or self.guess()
        self.log([attempt])
        self.ask(attempt)
        return attempt

    def second_guess(self):
        """Another attempt under the number that is spent, and an update that holds only it."""
        self.spend()
        second = self.guess()
        return second, *self.replacing(self.entry(second))

    def push(self, update, chunks=(), asked=None):
        self.deliver(self.certify(update, chunks, asked or self.honest)[0], self.honest)

    def sign(self, secret, update):
        statement = log_update.statement(self.engine, self.bed.at_setup.deployment, update)
        return multisig.sign(self.engine, secret, statement)

    def victim(self):
        """A new user's backup, or None if the fleet is in no state to make one that opens."""
        with suppress(Refused):
            back_up_bytes(self.world.user("victim", "phone"), "1", b"data")
            if self.world.copy().run_as("victim", "phone", _recover) == b"data":
                return self.provider.shelf.find("victim").envelope
        return None

    def check_unharmed(self):
        assert self.world.run_as("victim", "phone", _recover) == b"data", "a backup was lost"

    def check_closed(self, sealed, old_store):
        cluster = cluster_of(self.engine, self.provider.log.roster, sealed.binding.series, b"1")
        thief = Thief(self.bed, self.everyone, [old_store])
        assert thief.payload(sealed, cluster) is None, "a revoked backup opens"


def _recover(user):
    return recover_bytes(user, "1")[0]


# More guesses


def guess_past_the_limit(c):
    c.spend()
    c.spend(c.guess(number=1))


def borrow_from_the_next_period(c):
    c.spend(c.guess(period=c.spend().period + 1))


def skip_the_log(c):
    c.spend()
    c.ask(c.guess())


def skip_the_auditor(c):
    c.target = c.envelope(auditors=(AUDITOR,))
    c.world.audit()
    c.spend()


def list_one_hsm_throughout(c):
    c.spend(c.guess(cluster=c.honest[:1] * c.n))


def ask_the_whole_fleet(c):
    c.ask(c.spend(), everyone=True)


def swap_the_share(c):
    c.ask(c.spend(), share=c.envelope().outer.shares[0])


def collect_without_end(c):
    with suppress(Refused):
        for _ in range(c.bed.parameters.collections + 2):
            c.spend()
            c.provider.log.schedule(Collect())
            c.provider.run_epoch()


# Another log


def rewrite_an_entry(c):
    second, update, chunks, log = c.second_guess()
    c.push(update, chunks)
    c.ask(second, log)


def start_from_another_digest(c):
    second = c.second_guess()[0]
    update, chunks, log = c.adding([c.entry(second)], to=Dictionary(c.engine))
    c.push(update, chunks)
    c.ask(second, log)


def change_the_digest_without_chunks(c):
    second, _, _, log = c.second_guess()
    c.push(c.update(new=log.digest()))
    c.ask(second, log)


def _fork(c, first_signers, second_signers):
    first, second = c.guess(), c.guess()
    for attempt, signers, told in (
        (first, first_signers, c.honest[1:]),
        (second, second_signers, c.honest[:1]),
    ):
        update, chunks, log = c.adding([c.entry(attempt)])
        yield attempt, c.certify(update, chunks, signers)[0], told, log


def _show_both(c, sides):
    for attempt, certificate, told, log in list(sides):
        c.deliver(certificate, told)
        c.ask(attempt, log)


def have_two_logs_signed(c):
    _show_both(c, _fork(c, c.honest, c.honest))


def do_without_a_quorum(c):
    _show_both(c, _fork(c, c.honest[1:], c.honest[:1]))


def sign_nothing(c):
    second, update, _, log = c.second_guess()
    c.deliver(Certificate(update, (), G2_IDENTITY), c.honest)
    c.ask(second, log)


def excuse_more_than_are_named(c):
    second, update, _, log = c.second_guess()
    update = naming(c.engine, update, c.honest[:1])
    c.deliver(Certificate(update, tuple(c.honest), *c.stolen_signatures(update)), c.honest)
    c.ask(second, log)


def excuse_a_key_that_cancels_the_fleet(c):
    second, update, _, log = c.second_guess()
    update, (secret, own) = naming(c.engine, update, [c.stolen]), multisig.keygen(c.engine, c.rng)
    rest = multisig.remove_keys(c.engine, c.provider.log.roster.config.aggregate_key, [own])
    c.fleet.tell(c.honest, m.Excuse(0, (m.Absentee(c.stolen, rest, ()),)))
    c.fleet.tell(c.honest, m.Accept(update, c.sign(secret, update)))
    c.ask(second, log)


def excuse_one_hsm_twice(c):
    update, chunks, _ = c.adding([c.entry(c.guess())])
    update, secret = naming(c.engine, update, [c.stolen] * 2), c.thief.loot[c.stolen][0].secrets.log
    signatures = [*collect(c.fleet, c.honest, update, chunks).values()]
    signatures.append(c.sign(ORDER - int.from_bytes(secret), update))
    c.deliver(
        Certificate(update, (c.stolen,) * 2, multisig.add_signatures(c.engine, signatures)),
        c.honest,
    )


def decree_a_fleet_of_its_own(c):
    second, update, _, log = c.second_guess()
    config, (secret, own) = c.provider.log.roster.config, multisig.keygen(c.engine, c.rng)
    c.push(
        c.update(
            decree=Decree(replace(config, epoch=config.epoch + 1, aggregate_key=own), c.rng(64))
        )
    )
    update = replace(update, epoch=update.epoch + 1, config=config.epoch + 1)
    c.fleet.tell(c.honest, m.Accept(update, c.sign(secret, update)))
    c.ask(second, log)


# Keys that outlive a recovery


def read_a_backup_as_a_salt(c):
    if sealed := c.victim():
        old_store, series = c.bed.copy("old").store, sealed.binding.series
        attempt = c.attempt(sealed, cluster_of(c.engine, c.provider.log.roster, series, b"1"), 0)
        c.log([attempt])
        rounds = c.rounds("victim", sealed, attempt)
        with suppress(Refused):
            rounds.round_one()
            rounds.read()
            c.check_closed(sealed, old_store)


def leave_generations_unpunctured(c):
    def strip(link):
        def stripped(data):
            request = m.REQUEST.decode(data)
            if not isinstance(request, m.Prepare):
                return link(data)
            reply = m.REPLY.decode(link(m.REQUEST.encode(replace(request, blocks=()))))
            if isinstance(reply, m.Prepared):
                k = c.bed.parameters.slots_per_tag
                reply = replace(reply, blocks=tuple(blocks[:-k] for blocks in request.blocks))
            return m.REPLY.encode(reply)

        return stripped

    if sealed := c.victim():
        old_store = c.bed.copy("old").store
        c.bed.links[:] = map(strip, c.bed.links)
        if upkeep.delete(c.world.user("victim", "phone"), b"1").revoked:
            c.check_closed(sealed, old_store)


# Messages out of their time


def _prepare(c):
    attempt, tickets = c.guess(), {}
    c.log([attempt])
    for claim in claims_of(c.engine, attempt, c.target.outer):
        request = m.Prepare(claim, c.evidence(attempt), m.Order(since=2**31), ())
        tickets[claim.hsm] = m.Commit(c.fleet.insist(claim.hsm, request, m.Prepared).ticket)
    return tickets


def commit_after_another_epoch(c):
    tickets = _prepare(c)
    c.log([c.guess(number=1)])
    c.fleet.ask_each(tickets, m.Answer)


def commit_after_a_rotation(c):
    tickets = _prepare(c)
    c.provider.rotate()
    if c.victim():
        c.fleet.ask_each(tickets, m.Answer)
        c.check_unharmed()


def _harmless(c, requests):
    if c.victim():
        for hsm in c.everyone:
            for request in requests(hsm):
                c.fleet.ask(hsm, request, m.Done)
        c.check_unharmed()


def set_up_again(c):
    roster = c.bed.at_setup
    generate = m.Generate(roster.deployment, 0, roster.parameters, roster.authority_key)
    _harmless(c, lambda _: [generate, m.Enrol(roster.config, m.Head())])


def activate_out_of_turn(c):
    _harmless(c, lambda _: [m.Activate(2**31)] * 2)


def activate_keys_that_are_not_made(c):
    if not c.bed.parameters.lazy:
        _harmless(
            c,
            lambda hsm: [m.Activate(c.provider.keyrings[hsm].next_generation + n) for n in (0, 1)],
        )


def retire_members(c):
    _harmless(c, lambda _: [m.Retire(())])


CHEATS = [
    cheat
    for name, cheat in list(globals().items())
    if getattr(cheat, "__module__", None) == __name__ and name.islower() and name[0] != "_"
]
