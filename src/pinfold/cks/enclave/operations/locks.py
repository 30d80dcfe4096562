"""Time locks (section 10): nobody, not even its owner, can use a key until a set time."""

import msgspec

from pinfold.cks import channel
from pinfold.cks import messages as m
from pinfold.cks.attestation import Locked
from pinfold.cks.enclave import algorithms, rights
from pinfold.cks.enclave.visit import Visit
from pinfold.cks.errors import PolicyRefused
from pinfold.common.moments import moment
from pinfold.errors import InputError

_SKEW = 600  # seconds. Beyond it, a lock would not end when it is shown to


def lock(visit: Visit, request: m.Lock) -> m.Key:
    owner, key = visit.managed(request.key)
    if request.until <= visit.call.time:
        raise InputError(f"{moment(request.until)} has passed")
    if visit.lock_left(key) and request.until < key.locked_until:
        raise PolicyRefused(f"the key is locked until {moment(key.locked_until)}, and stays so")
    rights.check_sure(visit.time)
    if abs(visit.call.time - visit.time.now // 1000) > _SKEW:
        raise InputError(f"the store's clock says {moment(visit.time.now // 1000)}, unlike yours")
    opens_at = visit.time.waited + 1000 * (request.until - visit.call.time)
    key.locked_until, key.opens_at = request.until, max(key.opens_at, opens_at)
    visit.note(f"until {moment(request.until)}")
    return visit.shown(owner, key)


def prove_lock(visit: Visit, request: m.ProveLock) -> m.Output:
    """It states a period, which starts after the challenge was made. So it needs no date."""
    _, key = visit.usable(request.key)
    if not (left := visit.lock_left(key)):
        raise InputError("the key is not locked")
    here, public = visit.here, algorithms.public_pem(key.type, key.secret)
    rights.check_sure(visit.time)
    own = channel.point_of(here.key)
    said = Locked(here.charter, own, request.challenge, public, key.origin, left // 1000)
    visit.note()
    return m.Output(here.platform.quote(msgspec.json.encode(said)))
