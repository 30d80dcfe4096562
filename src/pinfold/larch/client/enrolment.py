"""A user's first device enrols with every log (section 2.2, step 1). It must be honest then."""

from collections.abc import Sequence
from typing import TypeVar

from pinfold.common.text import check_recordable
from pinfold.engines.p256 import G, InvalidPoint
from pinfold.errors import InputError, PinfoldError
from pinfold.larch import messages as m
from pinfold.larch.client import presignatures
from pinfold.larch.client.archive import Archive
from pinfold.larch.client.journal import ENTRY, DeviceEntry
from pinfold.larch.client.session import Means, about, call
from pinfold.larch.client.state import KnownLog, State
from pinfold.larch.errors import LogCheated
from pinfold.larch.policy import Policy
from pinfold.larch.quorums import Committee
from pinfold.larch.records import Kind, Statement
from pinfold.primitives.elgamal import keygen, secret_key
from pinfold.service.tokens import new_token

R = TypeVar("R", bound=m.Reply)


def identify(means: Means, address: str) -> bytes:
    check_recordable(address)
    return _ask(means, address, "", m.Identify(), m.Identity).log


def enroll(
    means: Means, addresses: Sequence[str], threshold: int, stock: int, policy: Policy, name: str
) -> State:
    engine, rng, committee = means.engine, means.rng, Committee(len(addresses), threshold)
    identities = [identify(means, address) for address in addresses]
    if len(set(identities)) < len(identities):
        raise InputError("one log is named twice")

    seed, device, (device_key, public) = rng(32), rng(4), keygen(engine, rng)
    archive, key = Archive(engine, seed), secret_key(rng)
    shares = [s.to_bytes(32) for s in committee.share(key, rng)] if committee.logs > 1 else [None]
    quorums = committee.quorums
    own, theirs = presignatures.deal(means, rng(4), quorums, -(-stock // len(quorums)))
    signed = archive.sign(Statement(Kind.ENROLMENT, int(1000 * means.clock()), device, (), b""))
    keys = archive.verifying_key, archive.commitment, archive.public_key.encode()

    logs = []
    for place, (address, identity) in enumerate(zip(addresses, identities, strict=True)):
        request = m.Enroll(signed, committee, place, *keys, shares[place], policy, theirs[place])
        reply = _ask(means, address, token := new_token(rng), request, m.Enrolled)
        try:
            engine.point(reply.signing_key), engine.point(reply.password_key)
        except InvalidPoint:
            raise about(address, LogCheated("its key is a malformed point")) from None
        logs.append(KnownLog(address, identity, token, reply.password_key, unsent=[0]))
    signing_key = engine.sums([(key, G)])[0].encode() if committee.logs > 1 else reply.signing_key
    journal = [ENTRY.encode(DeviceEntry(device, name, public, backup=False))]
    secret = device_key.to_bytes(32)
    return State(committee, logs, "", seed, signing_key, device, secret, stock, own, journal, [])


def _ask(means: Means, address: str, token: str, request: m.Request, kind: type[R]) -> R:
    try:
        return call(means, address, token, request, kind)
    except PinfoldError as error:
        raise about(address, error) from None
