"""Bytes in, bytes out. A reply leaves only when all that its request changed is durable."""

from collections.abc import Callable
from typing import Any

from pinfold.common.encoding import Bytes16, Format, Malformed
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import Conflict, InputError, ServiceUnavailable, TooLarge, Unauthorized
from pinfold.hardware.block_store import BlockStore, Transaction
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.log import (
    archive,
    devices,
    fido2,
    journal,
    passwords,
    presignatures,
    proposals,
    totp,
)
from pinfold.larch.log.visit import USER, Visit
from pinfold.service.tokens import Tokens

MAX_GARBLINGS = 4  # at once, and one for each user, as each takes hundreds of megabytes
PATIENCE_SECONDS = 120  # between the requests of one signature or garbling

_IDENTITY = Format[bytes]("log's identity", Bytes16)
_HANDLERS: dict[type, Callable[[Visit, Any], m.Reply]] = {
    m.Hello: journal.hello,
    m.Forget: journal.forget,
    m.Sign: fido2.sign,
    m.Open: fido2.open_masked,
    m.Finish: fido2.finish,
    m.Offer: presignatures.offer,
    m.Discard: presignatures.discard,
    m.AddPassword: passwords.add_password,
    m.GetPassword: passwords.get_password,
    m.AddTotp: totp.add_totp,
    m.Prepare: totp.prepare,
    m.Round: totp.next_round,
    m.GetCode: totp.get_code,
    m.GetRecords: archive.get_records,
    m.AddDevice: devices.add_device,
    m.Reshare: devices.reshare,
    m.GetLetters: devices.get_letters,
    m.SetPolicy: proposals.set_policy,
    m.GetPolicy: proposals.get_policy,
    m.Object: proposals.object_to,
}


class Log:
    """For any number of users. It takes one request at a time."""

    def __init__(
        self, engine: Engine, store: BlockStore, rng: Random, clock: Callable[[], float]
    ) -> None:
        self.engine, self.store, self.rng, self.clock = engine, store, rng, clock
        self._unfinished: dict[str, tuple[int, object]] = {}  # by device, the oldest first
        if store.get("identity") is None:
            store.write({"identity": _IDENTITY.encode(rng(16))})

    def handle(self, token: str, data: bytes, address: str = "") -> bytes:
        return m.REPLY.encode(self.answer(token, read_call(data), address))

    def answer(self, token: str, call: m.Call, address: str) -> m.Reply:
        request, store, now = call.request, Transaction(self.store), int(self.clock())
        if isinstance(request, m.Identify):
            return m.Identity(_IDENTITY.load(store.get("identity")))
        if isinstance(request, m.Enroll):
            name, device = self.rng(16).hex(), request.signed.statement.device
        else:
            name, _, in_hex = Tokens(store).owner(token).partition("/")
            device = bytes.fromhex(in_hex)
        visit = Visit(self.engine, self.rng, store, now, address[:64], name, device)
        visit.unfinished = self._take_unfinished(visit, isinstance(request, m.Prepare))

        reply: m.Reply
        if isinstance(request, m.Enroll):
            reply = devices.enroll(visit, request, token)
        else:
            visit.user = visit.load("state", USER)
            if device not in visit.user.devices and not isinstance(request, m.GetRecords):
                raise Unauthorized("this device is revoked; it can only audit the time before that")
            needs_shares = not isinstance(request, m.Hello | m.GetRecords | m.Object)
            if needs_shares and call.generation != visit.user.generation:
                raise Conflict("the shares have just been refreshed; run this again")
            proposals.settle(visit)
            archive.sweep(visit)
            reply = _HANDLERS[type(request)](visit, request)
        visit.save("state", USER, visit.user)
        store.commit()
        if visit.to_continue:
            self._unfinished[visit.owner(device)] = now, visit.to_continue
        return reply

    def _take_unfinished(self, visit: Visit, starts_garbling: bool) -> object:
        """It is taken out, so whatever then fails cannot be tried a second time."""
        for owner, (since, _) in list(self._unfinished.items()):
            if since > visit.now - PATIENCE_SECONDS:
                break
            del self._unfinished[owner]
        _, unfinished = self._unfinished.pop(visit.owner(visit.device), (0, None))
        garbling = (o for o, (_, w) in self._unfinished.items() if isinstance(w, totp.Garbling))
        users = [owner.partition("/")[0] for owner in garbling] if starts_garbling else []
        if len(users) >= MAX_GARBLINGS or visit.name in users:
            raise ServiceUnavailable("the log is busy with other TOTP logins; run this again soon")
        return unfinished


def read_call(data: bytes) -> m.Call:
    if len(data) > limits.MAX_MESSAGE:
        raise TooLarge(f"the request is over the limit of {limits.MAX_MESSAGE:,} bytes")
    try:
        return m.CALL.decode(data)
    except Malformed as error:
        raise InputError(str(error)) from None
