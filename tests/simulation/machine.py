"""Users, a provider and HSMs under every fault, driven by hypothesis and judged by the model."""

from functools import cache, partial

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pinfold.safetypin import AttemptPending, ceremony
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import commitment_of
from pinfold.safetypin.client import upkeep
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.envelope import cluster_of
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.testbed import Testbed, back_up_bytes
from simulation.cheats import CHEATS, Cheater
from simulation.ledger import ENGINE
from simulation.model import Model, Sealed
from simulation.world import AUDITOR, CALM, Faults, World
from support import tiny

USERS = st.sampled_from(["alice", "alice", "bob"])
DEVICES = st.sampled_from(["phone", "tablet", "spare"])
PINS = st.sampled_from(["1", "2"])
TYPOS = st.sampled_from([False, False, False, True])
SEEDS = st.integers(0, 2**16)
CRASHES = st.builds(Faults, crash_at=st.sampled_from(range(70)), lands=st.booleans())
EARLY_CRASHES = st.builds(Faults, crash_at=st.sampled_from(range(10)), lands=st.booleans())
NOISE = st.builds(Faults, noise=st.sampled_from([0.02, 0.1, 0.3]), seed=SEEDS)
FAULTS = st.one_of(st.just(CALM), CRASHES, EARLY_CRASHES, NOISE)
WISHES = st.sampled_from(
    [Wishes()] * 4 + [Wishes(guesses=1), Wishes(protect_salt=True), Wishes(auditors=(AUDITOR,))]
)


@cache
def _set_up(lazy):
    sizes = {"hsms": 8, "cluster": 5, "slots": 32, "slots_per_tag": 2, "quorum": 6}
    return Testbed(tiny(**sizes, guesses=2, collections=2, lazy=lazy, pin_passes=1))


class Simulation:
    """Each step, with no part of hypothesis in it."""

    def __init__(self, *, lazy, seed=0, device=Device):
        self.world, self.model = World(_set_up(lazy).copy(str(seed), device=device)), Model()
        self.world.on_request = self._note
        self.stores = []  # as they were before each step
        self._pin = self._data = self._user = None

    def backup(self, name, device, pin, wishes=None, incremental=False, faults=CALM):
        self._data = f"{name} {len(self.stores)},".encode()
        action = partial(
            back_up_bytes, pin=pin, data=self._data, wishes=wishes, incremental=incremental
        )
        if self._act(name, device, pin, action, faults):
            self.model.possible[name] = {self._sent}

    def recover(self, name, device, typo=False, escrow=False, faults=CALM):
        def action(user):
            recovery = Recovery(user, pin.encode(), escrow=escrow)
            rounds, keys = recovery.unlock()
            assert b"".join(recovery.data(keys)) == self.model.data[recovery.serial]
            self.model.delivered.add(recovery.serial)
            if recovery.revoke(rounds).complete:
                self.model.revoke(recovery.serial)
            recovery.forget()

        if pin := self._pin_for(name, typo):
            self._act(name, device, pin, action, faults)

    def change_pin(self, name, device, typo=False, faults=CALM):
        if pin := self._pin_for(name, typo):
            old, self._data, new = self.stored(name), None, f"{pin}+"
            action = partial(upkeep.change_pin, pin=pin.encode(), new_pin=new.encode())
            self._sent = old
            if (result := self._act(name, device, new, action, faults)) and self._sent != old:
                self.model.possible[name] = {self._sent}
                if result.revoked:
                    self.model.revoke(old)

    def delete(self, name, device, typo=False, faults=CALM):
        if pin := self._pin_for(name, typo):
            old = self.stored(name)
            if result := self._act(
                name, device, pin, partial(upkeep.delete, pin=pin.encode()), faults
            ):
                self.model.possible[name] = {None}
                if result.revoked:
                    self.model.revoke(old)

    def operate(self, action, faults=CALM):
        self.stores.append(self.world.bed.copy("").store)
        return self.world.run(lambda: action(self.world.bed.provider), faults)

    def change_roster(self, faults=CALM, **change):
        def action(provider):
            ceremony.change_roster(
                provider, self.world.bed.authority, self.world.provision, **change
            )

        self.operate(action, faults)

    def stored(self, name):
        item = self.world.bed.provider.shelf.get(name)
        return item and item.envelope.binding.serial

    def check_safety(self):
        self.world.ledger.check(self.world.bed.provider.log.roster)
        for name, possible in self.model.possible.items():
            assert self.stored(name) in possible, "an acknowledged backup was replaced"

    def check_opens(self, name, device):
        """In a copy of the world whose faults have passed, though some HSMs may still be down."""
        world, serial = self.world.copy(), self.stored(name)
        world.settle()
        if serial and self.model.must_open(world, serial, device):
            pin = self.model.sealed[serial].pin.encode()

            def read(user):
                recovery = Recovery(user, pin)
                return b"".join(recovery.data(recovery.unlock()[1]))

            while isinstance(data := world.run_as(name, device, read), AttemptPending):
                world.audit()
            assert data == self.model.data[serial], "an acknowledged backup does not open"
            return True
        return False

    def _act(self, name, device, pin, action, faults):
        """The result, or None if the action failed. An auditor signs when one is awaited."""

        def act(user):
            self._pin, self._user = pin, user
            return action(user)

        self.stores.append(self.world.bed.copy("").store)
        while isinstance(result := self.world.run_as(name, device, act, faults), AttemptPending):
            self.world.audit()
        return None if isinstance(result, BaseException) else result

    def _note(self, device, request):
        model, bed = self.model, self.world.bed
        match request:
            case m.Upload(name, envelope, salt_envelope, replaces, extends):
                self._sent = serial = envelope.binding.serial
                salt = self._user.notes.series.read().hidden_salt
                model.sealed[serial] = Sealed.of(bed, envelope, self._pin, salt)
                model.salts[serial] = salt_envelope and Sealed.of(bed, salt_envelope, "", b"")
                old = model.data[replaces] if extends or self._data is None else b""
                model.data[serial] = old + (self._data or b"")
                model.possible[name].add(serial)
            case m.LogAttempt(serial=serial, commitment=commitment, escrow=escrow):
                own = (kept.attempt for kept in self._user.notes.progress.attempts)
                model.attempts |= {
                    commitment_of(ENGINE, attempt.opening): attempt for attempt in own
                }
                model.holders[device].add(commitment)
                if escrow and commitment not in model.escrows:
                    pin, salt = self._pin, model.sealed[serial].hidden_salt
                    model.escrows[commitment] = Sealed.of(bed, escrow.envelope, pin, salt)
            case m.Remove(name):
                model.possible[name].add(None)

    def _pin_for(self, name, typo):
        """None if there is no backup, or if in so small a fleet this PIN would pass for another."""
        if not (serial := self.stored(name)):
            return None
        model, bed = self.model, self.world.bed
        pin, roster = "0" if typo else model.sealed[serial].pin, bed.provider.log.roster
        escrows = [model.escrows[e.commitment] for e in bed.provider.shelf.escrows(name)]
        for sealed in (s for s in (model.sealed[serial], *escrows) if s.pin != pin):
            cluster = cluster_of(ENGINE, roster, sealed.series, pin.encode(), sealed.hidden_salt)
            if sum(map(int.__eq__, cluster, sealed.cluster)) >= bed.parameters.threshold:
                return None
        return pin


class Machine(RuleBasedStateMachine):
    device = Device
    tries_every_cheat = False  # at each step that tries one
    schedules = 0  # that have run to their end

    @initialize(lazy=st.sampled_from([True, True, False]), seed=SEEDS, wishes=WISHES)
    def start(self, lazy, seed, wishes):
        self.sim = Simulation(lazy=lazy, seed=seed, device=self.device)
        self.world = self.sim.world
        self.sim.backup("alice", "phone", "1", wishes)

    @rule(
        name=USERS,
        device=DEVICES,
        pin=PINS,
        wishes=WISHES,
        incremental=st.booleans(),
        faults=FAULTS,
    )
    def backup(self, **how):
        self.sim.backup(**how)

    @rule(name=USERS, device=DEVICES, typo=TYPOS, escrow=st.booleans(), faults=FAULTS)
    def recover(self, name, device, **how):
        self.sim.recover(name, device, **how)
        self.sim.check_opens(name, device)

    @rule(device=DEVICES, crash_at=st.sampled_from(range(15, 40)))
    def lose_a_device_in_mid_recovery(self, device, crash_at):
        self.sim.recover("alice", device, escrow=True, faults=Faults(crash_at))
        self.world.vaults.pop(device, None)
        self.sim.model.holders.pop(device, None)

    @rule(name=USERS, device=DEVICES, typo=TYPOS, deletes=st.booleans(), faults=FAULTS)
    def change_pin_or_delete(self, name, device, deletes, **how):
        (self.sim.delete if deletes else self.sim.change_pin)(name, device, **how)
        self.sim.check_opens(name, device)

    @rule(what=st.sampled_from(["rotate", "collect", "tend"]), faults=FAULTS)
    def operate(self, what, faults):
        self.sim.operate(lambda provider: (provider.resume(), getattr(provider, what)()), faults)

    @rule(leaver=st.none() | st.sampled_from(range(9)), faults=FAULTS)
    def change_roster(self, leaver, faults):
        self.sim.change_roster(faults, **({"join": 1} if leaver is None else {"leave": [leaver]}))

    @rule(down=st.sets(st.sampled_from(range(9)), max_size=3))
    def unplug_and_plug_in(self, down):
        self.world.down = down

    @precondition(lambda self: self.world.late)
    @rule(which=st.lists(st.integers(0, 99), min_size=1, max_size=8))
    def deliver_late_messages(self, which):
        for one in which[: len(self.world.late)]:
            self.world.run(partial(self.world.deliver_late, one))

    @rule(age=st.integers(0, 99), device=DEVICES, pin=PINS)
    def roll_the_provider_back(self, age, device, pin):
        """It then serves an attempt, whether or not it sees that it is out of date."""
        world, stores = self.world.copy(), self.sim.stores
        world.bed.store.blocks = dict(stores[age % len(stores)].blocks)
        provider = world.bed.provider
        world.run(provider.resume)
        provider.resume, provider.online = lambda: None, list(provider.log.roster.serving())
        world.run_as("alice", device, lambda user: Recovery(user, pin.encode()).prove_pin())
        rosters = (each.bed.provider.log.roster for each in (world, self.world))
        world.ledger.check(max(rosters, key=lambda roster: roster.config.epoch))
        self.sim.model.check_revoked(world, stores[:1])

    @rule(cheat=st.sampled_from(CHEATS))
    def cheat(self, cheat):
        for each in CHEATS if self.tries_every_cheat else [cheat]:
            world = self.world.copy()
            world.down.clear()
            world.settle()
            each(Cheater(world))
            world.ledger.check(world.bed.provider.log.roster)

    @invariant()
    def the_hsms_keep_their_promises(self):
        self.sim.check_safety()

    def teardown(self):
        if hasattr(self, "sim"):
            self.world.down = set(sorted(self.world.down)[:1])
            self.sim.model.check_revoked(self.world, self.sim.stores[:1])
            for name in ("alice", "bob"):
                self.sim.check_opens(name, "new device")
            Machine.schedules += 1
