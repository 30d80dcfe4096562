"""Reaching into a testbed: as the network, as a faulty HSM, or as a provider that cheats."""

from contextlib import suppress

from msgspec.structs import replace

from pinfold.errors import DeviceUnavailable
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import provider_messages as to_provider
from pinfold.safetypin.client.attempts import Target
from pinfold.safetypin.client.rounds import Rounds
from pinfold.safetypin.hsm.state import RECORD, STATE
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.provider.trees import Tree
from pinfold.safetypin.slots import slots_of


def state_of(bed, hsm):
    return STATE.load(bed.anchors[hsm].read(RECORD))


def envelope_of(bed, user):
    return bed.provider.shelf.find(user).envelope


def series_of(bed, user):
    return envelope_of(bed, user).binding.series


def cluster_for(bed, sealed, pin, hidden_salt=b""):
    roster, series = bed.provider.log.roster, sealed.binding.series
    return envelope.cluster_of(bed.client.engine, roster, series, pin.encode(), hidden_salt)


def cluster_of(bed, user, pin):
    return cluster_for(bed, envelope_of(bed, user), pin)


def guesses_used(bed, user):
    series, period = series_of(bed, user), bed.provider.log.tip().head.period
    return len(bed.provider.attempts.made(series.account, period)) - series.attempts(period).start


def thief_opens(bed, sealed, pin, hidden_salt=b"", old_stores=()):
    """Whether every HSM, as it is now, and the PIN together open an envelope."""
    thief = Thief(bed, range(len(bed.anchors)), old_stores)
    return thief.payload(sealed, cluster_for(bed, sealed, pin, hidden_salt)) is not None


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


def logged_attempt(bed, name, pin):
    """An honest recovery, stopped once its attempt is in the log."""
    user, sealed = bed.user(name), envelope_of(bed, name)
    kept = Target(user, sealed.binding.serial, sealed).attempt(cluster_of(bed, name, pin), b"")
    return Rounds(user, sealed, kept)


def evidence_for(bed, claim):
    return bed.provider.attempts.evidence(claim.attempt)


def blocks_for(bed, hsm, series):
    """In its first generation."""
    slots = slots_of(bed.client.engine, bed.parameters, series, hsm)
    return (tuple(Tree(bed.store, bed.parameters.depth, hsm, 0).blocks(slots).values()),)


def with_opening(claim, **changes):
    opening = replace(claim.attempt.opening, **changes)
    return replace(claim, attempt=replace(claim.attempt, opening=opening))


class Liar:
    """Stands between a client and the provider, and answers some requests itself.

    A lie is given the request, and may return None to let the provider answer after all.
    """

    def __init__(self, client, lies):
        self.provider, self.lies, self.seen = client.provider, lies, []
        self.download, client.provider = self.provider.download, self

    def truth(self, request):
        return to_provider.REPLY.decode(self.provider.call(to_provider.REQUEST.encode(request)))

    def call(self, data, upload=()):
        request = to_provider.REQUEST.decode(data)
        self.seen.append(type(request))
        told = self.lies.get(type(request), lambda _: None)(request)
        return self.provider.call(data, upload) if told is None else to_provider.REPLY.encode(told)


class Death(Exception):
    pass


def die_at(client, kind, action, *, after=False, times=1):
    """Runs the action on a device that dies at, or just after, its nth request of this kind."""
    seen = []

    def lie(request):
        seen.append(request)
        if len(seen) == times:
            if after:
                liar.truth(request)
            raise Death

    liar = Liar(client, {kind: lie})
    with suppress(Death):
        action()
    client.provider = liar.provider
    assert len(seen) == times
