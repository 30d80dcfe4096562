"""A testbed whose writes crash, and whose messages are lost, repeated and reordered."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from random import Random

from pinfold.errors import DeviceUnavailable, PinfoldError, ServiceUnavailable
from pinfold.hardware.block_store import MemoryStore
from pinfold.hardware.vault import MemoryVault
from pinfold.safetypin import hsm_messages, provider_messages
from pinfold.safetypin.client.transparency import audit
from simulation.ledger import ENGINE, Ledger

AUDITOR_SECRET = 2**200 + 1
AUDITOR = ENGINE.public_key(AUDITOR_SECRET)


class Crash(BaseException):
    """Every party stops at once."""


@dataclass(frozen=True)
class Faults:
    crash_at: int | None = None  # the write, by any party, that is the last
    lands: bool = False  # whether that write takes effect
    noise: float = 0  # the chance that a message goes astray
    seed: int = 0


CALM = Faults()


class World:
    def __init__(self, bed):
        self.bed, self.ledger = bed, Ledger(bed.parameters)
        self.vaults = {}  # by device
        self.auditor_store = MemoryStore()
        self.down = set()
        self.late = []  # (HSM or None for the provider, request, upload)
        self.on_request = lambda device, request: None
        self.boots = 0
        self._restart()

    def copy(self):
        """The same world, in which nothing that happens touches this one."""
        twin = copy(self)
        twin.ledger, twin.down, twin.late = copy(self.ledger), set(self.down), []
        twin.vaults = {name: _copied(vault, "secrets") for name, vault in self.vaults.items()}
        twin.auditor_store = _copied(self.auditor_store, "blocks")
        twin.on_request = lambda device, request: None
        twin._restart()
        return twin

    def run(self, action, faults=CALM):
        """Returns the action's result, or else the error or the crash that ended it."""
        self._faults, self._dice, self.writes = faults, Random(faults.seed), 0
        try:
            return action()
        except PinfoldError as error:
            return error
        except Crash as crash:
            return crash
        finally:
            if self._dead:
                self._restart()
            self._faults = CALM

    def run_as(self, name, device, action, faults=CALM):
        return self.run(lambda: action(self.user(name, device)), faults)

    def settle(self):
        """Lets the provider finish whatever it can."""
        self.run(lambda: (self.bed.provider.resume(), self.bed.provider.run_epoch()))

    def user(self, name, device):
        self._calls += 1
        client = self.bed.new_client(f"{device} {self._calls}")
        vault = self.vaults.setdefault(device, MemoryVault())
        client.vault, client.provider = _Mortal(vault, self, "write", "erase"), _Line(self, device)
        return self.bed.user(name, client)

    def audit(self):
        log = self.bed.provider.log
        epochs = map(log.epoch, range(1, log.tip().head.epoch + 1))
        self.ledger.audited |= {entry.value for epoch in epochs for entry in epoch.entries}
        audit(self.bed.new_client("auditor"), self.auditor_store, None, AUDITOR_SECRET)

    def provision(self, seat):
        self.bed.provision(seat)
        self._wire(seat)

    def deliver_late(self, which):
        """A message from some time ago arrives, and its answer goes nowhere."""
        hsm, request, upload = self.late.pop(which % len(self.late))
        with suppress(PinfoldError):
            if hsm is None:
                self.bed.connection.call(request, upload)
            elif hsm not in self.down:
                self._reach(hsm, request)

    def write(self, action):
        """Each write of each party comes through here."""
        if self._dead:
            raise Crash
        self.writes += 1
        if self.writes - 1 == self._faults.crash_at:
            self._dead = True
            if not self._faults.lands:
                raise Crash
        action()

    def send(self, hsm, request, upload, deliver, silence):
        """Each message comes through here."""
        if self._dead:
            raise Crash
        astray = self._dice.random() < self._faults.noise
        fate = (
            self._dice.choice(["lost", "late", "twice", "unanswered", "overtaken"])
            if astray
            else ""
        )
        if fate == "overtaken" and self.late and hsm is not None:
            waiting = [at for at, late in enumerate(self.late) if late[0] == hsm]
            for at in waiting[-1:]:
                self.deliver_late(at)
        if fate in ("late", "twice"):
            self.late.append((hsm, request, upload))
        reply = None if fate in ("lost", "late") else deliver()
        if self._dead:
            raise Crash
        if reply is None or fate == "unanswered":
            raise silence("no answer")
        return reply

    def _restart(self):
        self.boots += 1
        self._dead, self._faults, self._dice, self._calls, self.writes = (
            False,
            CALM,
            Random(0),
            0,
            0,
        )
        self.bed = bed = self.bed.copy(str(self.boots))
        for part, names in ((bed.store, ("write",)), (bed.blobs, ("put", "remove"))):
            for name in names:
                setattr(part, name, self._mortal(getattr(part, name)))
        for seat in range(len(bed.hsms)):
            self._wire(seat)

    def _wire(self, seat):
        anchor = self.bed.anchors[seat]
        vars(anchor).pop("write", None)
        anchor.write = self._mortal(anchor.write)

        def link(request):
            if seat in self.down:
                raise DeviceUnavailable("unplugged")
            return self.send(
                seat, request, (), lambda: self._reach(seat, request), DeviceUnavailable
            )

        self.bed.links[seat] = link

    def _reach(self, hsm, request):
        reply = self.bed.hsms[hsm](request)
        self.ledger.note(
            hsm, hsm_messages.REQUEST.decode(request), hsm_messages.REPLY.decode(reply)
        )
        return reply

    def _mortal(self, method):
        return lambda *arguments: self.write(lambda: method(*arguments))


class _Line:
    """From one device to the provider."""

    def __init__(self, world, device):
        self._world, self._device, self._connection = world, device, world.bed.connection

    def call(self, request, upload=()):
        world, upload = self._world, list(upload)
        world.on_request(self._device, provider_messages.REQUEST.decode(request))
        return world.send(
            None,
            request,
            upload,
            lambda: self._connection.call(request, upload),
            ServiceUnavailable,
        )

    def download(self, request):
        return self._connection.download(request)


class _Mortal:
    def __init__(self, part, world, *writes):
        self._part, self._world, self._writes = part, world, writes

    def __getattr__(self, name):
        method = getattr(self._part, name)
        return self._world._mortal(method) if name in self._writes else method


def _copied(part, field):
    twin = type(part)()
    setattr(twin, field, dict(getattr(part, field)))
    return twin
