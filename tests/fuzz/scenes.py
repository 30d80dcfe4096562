"""Honest runs of each system, in memory and from fixed seeds, whose messages become seeds."""

import warnings
from itertools import count

from pinfold.errors import DeviceUnavailable
from pinfold.larch.client import enrolment
from pinfold.larch.policy import Policy
from pinfold.safetypin import hsm_messages
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.larch import SECRET

SITE = "https://shop.example"
REGISTRATION = {
    "rp": {"id": "shop.example"},
    "user": {"id": "YWxpY2U", "name": "alice"},
    "challenge": "Y2hhbGxlbmdl",
    "pubKeyCredParams": [{"type": "public-key", "alg": -7}],
    "excludeCredentials": [{"type": "public-key", "id": "b2xk"}],
    "authenticatorSelection": {"userVerification": "preferred"},
    "extensions": {"credProps": True},
}
LOGIN = {"challenge": "Y2hhbGxlbmdl", "rpId": "shop.example"}

# These go on from what the request before them left in the HSM's memory.
_FOLLOWERS = (
    hsm_messages.Introduce,
    hsm_messages.Enrol,
    hsm_messages.Audit,
    hsm_messages.Excuse,
    hsm_messages.Accept,
    hsm_messages.Commit,
)
_LEADERS = hsm_messages.Generate, hsm_messages.Propose, hsm_messages.Prepare


def ones(size):
    """The randomness of the firmware's target, so that a recorded request holds there too."""
    return b"\1" * size


def fleet_parameters(lazy=False):
    sizes = {"hsms": 4, "cluster": 4, "slots": 16, "slots_per_tag": 2, "slice_slots": 8}
    return tiny(**sizes, quorum=3, collections=2, lazy=lazy)


def hsm_conversations():
    """The first HSM's records, and requests that it then took, for each kind of last request."""
    found = {}
    for lazy in (False, True):
        steps = _life_of_an_hsm(lazy)
        kinds = [type(hsm_messages.REQUEST.decode(request)) for _, request, _ in steps]
        for last, kind in enumerate(kinds):
            first = last
            while kind in _FOLLOWERS and kinds[first] not in _LEADERS:
                first -= 1
            requests = [request for _, request, _ in steps[first : last + 1]]
            if not isinstance(hsm_messages.REPLY.decode(steps[last][2]), hsm_messages.Refusal):
                found[kind, lazy, len(requests)] = steps[first][0], requests
    return list(found.values())


def _life_of_an_hsm(lazy):
    steps, seats = [], count()

    def device(anchor, engine, rng):
        return Device(anchor, engine, rng if next(seats) else ones)

    class Watched(Testbed):
        def _boot(self, seat):
            hsm, anchor = super()._boot(seat), self.anchors[seat]

            def watched(request):
                before = dict(anchor.records)
                steps.append((before, request, reply := hsm(request)))
                return reply

            return hsm if seat else watched

    bed = Watched(fleet_parameters(lazy), device=device)
    bed.backup("alice", "1", b"data", Wishes(protect_salt=True))
    bed.provider.rotate()
    bed.recover("alice", "1")
    last, bed.links[-1] = bed.links[-1], _unplugged  # so that the others excuse it
    with warnings.catch_warnings(action="ignore"):
        bed.provider.collect()
    bed.links[-1] = last
    bed.links[0](hsm_messages.REQUEST.encode(hsm_messages.Identify(bytes(32))))
    bed.change_roster(join=1, leave=[0])
    return steps


def _unplugged(_):
    raise DeviceUnavailable("it is unplugged")


def larch_errands():
    """In order, for a new device. A TOTP login is left out, as too slow to repeat."""
    return [
        lambda device: device.add_password("mail", "hunter2"),
        lambda device: device.add_totp("bank", SECRET),
        lambda device: device.add_fido2(REGISTRATION, SITE),
        lambda device: device.password("mail"),
        lambda device: device.fido2(LOGIN, SITE),
        lambda device: device.replenish(2),
        lambda device: device.set_policy(Policy()),
        lambda device: device.add_device("second"),
        lambda device: device.refresh(),
        lambda device: device.revoke("second"),
        lambda device: device.audit(changes=True),
        lambda device: device.status(),
    ]


def enrol_again(bed):
    """Another user of a Larch testbed's log."""
    enrolment.enroll(bed.device.means, ["log0"], 1, 2, Policy(), "first")
