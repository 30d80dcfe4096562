"""Reaching into a testbed: as the network, as a faulty HSM, or as a provider that cheats."""

from msgspec.structs import replace

from pinfold.errors import DeviceUnavailable
from pinfold.primitives import key_tree
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.hsm.state import RECORD, STATE


def state_of(bed, hsm):
    return STATE.load(bed.anchors[hsm].read(RECORD))


def envelope_of(bed, user):
    return bed.provider.shelf.find(user).envelope


def cluster_of(bed, user, pin):
    series = envelope_of(bed, user).binding.series
    return envelope.cluster_of(bed.client.engine, bed.parameters, series, pin.encode())


def guesses_used(bed, user):
    series = envelope_of(bed, user).binding.series
    return len(bed.provider.attempts(series.account)) - series.first_attempt


def unplug(bed, hsms):
    def silence(_):
        raise DeviceUnavailable("unplugged")

    for hsm in hsms:
        bed.links[hsm] = silence


def plug_in(bed):
    bed.links[:] = bed.hsms


def intercept(bed, hsms, kind, handler):
    """Has `handler(hsm, request)` give the bytes that answer requests of this kind."""
    for hsm in hsms:

        def link(data, hsm=hsm):
            request = m.REQUEST.decode(data)
            return handler(hsm, request) if isinstance(request, kind) else bed.hsms[hsm](data)

        bed.links[hsm] = link


def ask(bed, hsm, request):
    return m.REPLY.decode(bed.hsms[hsm](m.REQUEST.encode(request)))


def logged_attempt(bed, user, pin):
    """An honest recovery, stopped once its attempt is in the log."""
    recovery = Recovery(bed.client, user)
    attempt = recovery.attempt_for(cluster_of(bed, user, pin))
    return recovery, attempt, recovery.log(attempt)


def blocks_for(bed, hsm, series):
    slots = envelope.slots_of(bed.client.engine, bed.parameters, series, hsm)
    nodes = key_tree.path_nodes(bed.parameters.depth, slots)
    return tuple(bed.store.get(f"tree/{hsm}/{node}") for node in nodes)


def with_opening(claim, **changes):
    return replace(claim, opening=replace(claim.opening, **changes))
