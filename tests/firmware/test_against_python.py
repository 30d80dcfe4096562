"""The C and the Python HSM get the same requests, and must give and store the same bytes."""

from contextlib import suppress
from itertools import product

import pytest

from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.controls import seeded_stream
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import testbed
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.hsm.state import RECORD, STATE, Device
from simulation.cheats import CHEATS, Cheater
from simulation.world import AUDITOR, World
from support import tiny


class Session(Hsm):
    """A Python HSM from one boot to the next, which notes all that happens to it."""

    def __init__(self, anchor, seed):
        self.anchor, self.seed, self.at_boot = anchor, seed, dict(anchor.records)
        self.steps, self.failed = [], set()
        device = Device(anchor, new_engine(), seeded_stream(seed))
        require = device.require

        def noting(check, holds):
            if not holds:
                self.failed.add(check)
            require(check, holds)

        device.require = noting
        super().__init__(device)

    def __call__(self, request):
        reply = super().__call__(request)
        self.steps.append((request, reply, dict(self.anchor.records)))
        return reply

    def afresh(self):
        anchor = MemoryAnchor()
        anchor.records = dict(self.at_boot)
        return Session(anchor, self.seed)

    def boot(self, firmware):
        firmware.load(self.at_boot)
        firmware.seed(self.seed)

    def check(self, firmware):
        self.boot(firmware)
        for request, reply, records in self.steps:
            assert firmware(request) == reply, request.hex()
            assert firmware.dump() == records, request.hex()


def honest_life(lazy):
    sizes = {"hsms": 8, "cluster": 5, "slots": 32, "slots_per_tag": 2, "slice_slots": 8}
    bed = testbed.Testbed(tiny(**sizes, quorum=6, guesses=2, collections=2, lazy=lazy))
    at_setup = bed.copy("cheats")
    bed.backup("alice", "1", b"data", Wishes(protect_salt=True))
    bed.provider.rotate()
    assert bed.recover("alice", "1") == b"data"
    bed.backup("bob", "2", b"more")
    bed.provider.collect()
    assert bed.recover("bob", "2") == b"more"
    bed.change_roster(join=1, leave=[0])
    bed.provider.rotate()
    bed.provider.fleet.ask_each(dict.fromkeys(range(9), m.Identify(bytes(range(32)))), m.Identity)
    return at_setup


def with_an_auditor(cheater):
    cheater.target = cheater.envelope(auditors=(AUDITOR,))
    attempt = cheater.spend()
    cheater.world.audit()
    cheater.ask(attempt)


@pytest.fixture(scope="module")
def sessions():
    """Honest lives first, and then every cheat."""
    made = []

    def boot(device):
        made.append(Session(device.anchor, device.rng(32)))
        return made[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(testbed, "Hsm", boot)
        beds = [honest_life(lazy) for lazy in (False, True)]
        for bed, cheat in product(beds, [*CHEATS, with_an_auditor]):
            cheat(Cheater(World(bed)))
    # Members of one fleet see much the same, so one of each kind of history is enough.
    kinds = {
        (frozenset(s.failed), *((q[:3], r[:4]) for q, r, _ in s.steps)): s for s in made if s.steps
    }
    return list(kinds.values())


def tags(session):
    return {request[2] for request, reply, _ in session.steps if reply[2] != 64}


def covering(sessions):
    """A few sessions in which every request is granted."""
    left = set(range(1, 19))
    while left:
        best = max(sessions, key=lambda session: len(tags(session) & left))
        assert tags(best) & left, f"no request with a tag in {left} is granted"
        left -= tags(best)
        yield best


def test_every_request_and_check(sessions, start):
    firmware = start()
    assert list(covering(sessions))
    assert set().union(*(session.failed for session in sessions)) == set(Check)
    for session in sessions:
        session.check(firmware)


def test_every_request_on_the_cortex_m4(sessions, start):
    firmware = start("qemu-test")
    for session in covering(sessions):
        session.check(firmware)


def test_a_power_cut_at_every_write_of_a_puncture(sessions, start):
    firmware = start()
    session = next(session for session in covering(sessions) if 16 in tags(session))
    at = next(at for at, step in enumerate(session.steps) if step[0][2] == 16)
    prepare, _, before = session.steps[at - 1]
    old = STATE.load(before[RECORD]).keys.kept[-1].secret
    outcomes = []
    while len(outcomes) < 400:
        firmware.load(before)
        firmware.seed(bytes(32))
        commit = m.REQUEST.encode(m.Commit(m.REPLY.decode(firmware(prepare)).ticket))
        firmware.cut_power_at(len(outcomes) + 1)
        with suppress(DeviceUnavailable):
            answer = firmware(commit)
            break
        firmware.close()
        outcomes.append((firmware.dump(), old in firmware.flash.read_bytes(), firmware(commit)))
    refusal = m.REPLY.encode(m.Refusal(m.Reason.UNKNOWN_TICKET))
    undone, done = (before, True, refusal), (firmware.dump(), False, answer)
    assert old not in firmware.flash.read_bytes()
    assert outcomes == [undone] * (len(outcomes) - 1) + [done]
    assert len(outcomes) > 50
