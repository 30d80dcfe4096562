"""Requests, each edited and then given to a server in the state in which it took the original."""

import warnings
from copy import copy, deepcopy

from fuzz import scenes
from fuzz.edits import NO_CHANGE, edited_json, edited_record
from fuzz.target import Parser, numbered, pick
from pinfold.cks import channel
from pinfold.cks import messages as cks
from pinfold.cks.client import open_reply
from pinfold.cks.enclave.algorithms import pkcs8
from pinfold.cks.enclave.operations import migration
from pinfold.cks.policy import Policy
from pinfold.cks.testbed import Testbed as CksBed
from pinfold.common.encoding import Malformed
from pinfold.common.randomness import seeded
from pinfold.common.refusals import rebuilt
from pinfold.engines import new_engine
from pinfold.errors import InputError, Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.block_store import MemoryStore
from pinfold.larch import messages as larch
from pinfold.larch.log.service import Log
from pinfold.larch.testbed import Testbed as LarchBed
from pinfold.safetypin import hsm_messages, provider_messages
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.testbed import Testbed
from support.cks import SECRET, code_at


def hsm(_):
    conversations, engine = scenes.hsm_conversations(), new_engine()

    def feed(data):
        (records, (*earlier, last)), edits = pick(conversations, data)
        anchor = MemoryAnchor()
        anchor.records = dict(records)
        device = Hsm(Device(anchor, engine, scenes.ones))
        for request in earlier:
            device(request)
        reply = hsm_messages.REPLY.decode(device(edited_record(last, edits)))
        if isinstance(reply, hsm_messages.Refusal):
            raise Refused(reply.reason.name)

    return Parser(feed, numbered([NO_CHANGE] * len(conversations)))


def provider(_):
    bed, steps = Testbed(scenes.fleet_parameters()), {}
    call, download = bed.connection.call, bed.connection.download

    def noting(send):
        def noted(request, *upload):
            steps[type(provider_messages.REQUEST.decode(request))] = bed.copy("then"), request
            return send(request, *upload)

        return noted

    bed.connection.call, bed.connection.download = noting(call), noting(download)
    bed.backup("alice", "1", b"data", Wishes(protect_salt=True))
    bed.recover("alice", "1", escrow=True)
    for request in provider_messages.GetFleet(), provider_messages.GetStanding("alice"):
        bed.connection.call(provider_messages.REQUEST.encode(request))

    def feed(data):
        (then, request), edits = pick(list(steps.values()), data)
        connection, request = then.copy("now").connection, edited_record(request, edits)
        connection.desk.provider.resume()
        try:
            asked = provider_messages.REQUEST.decode(request)
        except Malformed as error:  # as the server has it
            raise InputError(str(error)) from None
        if isinstance(asked, provider_messages.Download):
            return list(connection.download(request))
        return provider_messages.REPLY.decode(connection.call(request, [b"data"]))

    return Parser(feed, numbered([NO_CHANGE] * len(steps)))


def larch_log(_):
    bed, steps = LarchBed(presignatures=2), {}
    log = bed.logs[0]
    handle = log.handle

    def noted(token, request, address):
        # What a log holds between the requests of a signature may name its engine.
        unfinished = deepcopy(log._unfinished, {id(log.engine): log.engine})
        steps[larch.kind_of(request)] = dict(log.store.blocks), unfinished, bed.now, token, request
        return handle(token, request, address)

    log.handle = noted
    scenes.enrol_again(bed)
    with warnings.catch_warnings(action="ignore"):
        for errand in scenes.larch_errands():
            errand(bed.device)

    def feed(data):
        (blocks, unfinished, now, token, request), edits = pick(list(steps.values()), data)
        store = MemoryStore()
        store.blocks = dict(blocks)
        fresh = Log(log.engine, store, seeded(0), lambda: now)
        fresh._unfinished = deepcopy(unfinished, {id(log.engine): log.engine})
        larch.REPLY.decode(fresh.handle(token, edited_record(request, edits)))

    return Parser(feed, numbered([NO_CHANGE] * len(steps)))


def cks_enclave(_):
    """Anyone can seal a request to the enclave, so the edits go inside the channel."""
    bed = CksBed()
    machine, client, password = bed.machines[0], bed.client(), bytes(32)
    alice, now = cks.Login("alice", password), int(bed.time)
    own = channel.new_key(bed.rng)
    for user in "alice", "bob":
        client.ask(cks.Login(user, password), cks.CreateUser(b"r" * 32), cks.Answer)
    policy = Policy(operations=("sign",))
    for request in (
        cks.ImportKey(pkcs8(own), "key"),
        cks.GenKey("p256", "locked"),
        cks.Lock("locked", now + 60),
        cks.CreateGroup("@staff"),
        cks.AddMembers("@staff", ["bob"]),
        cks.Delegate("key", ["bob"], policy),
        cks.AddPassword("phone", b"p" * 32),
    ):
        client.ask(alice, request, cks.Answer)
    evidence, elsewhere = CksBed(seed=1).client().attest()
    here = client.attest()[1].said.key
    resetting = cks.Login("alice", b"r" * 32)
    moved = migration._Moved(b"abcd", pkcs8(own), now, "moved", "note", policy)
    parcel = migration._PARCEL.encode([moved])
    leave = cks.Leave(evidence, elsewhere.measurement, elsewhere.said.charter.fingerprint, "bob")
    calls = [
        (cks.Login("carol", password), cks.CreateUser(b"r" * 32)),
        (resetting, cks.ResetPassword(b"n" * 32, b"m" * 32)),
        (resetting, leave),
        (alice, cks.GenKey("p256", "new", policy, "@staff")),
        (alice, cks.ImportKey(pkcs8(channel.new_key(bed.rng)), "new")),
        (alice, cks.Sign("key", bytes(32))),
        (alice, cks.Decrypt("key", channel.point_of(own))),
        (alice, cks.SetPolicy("key", policy)),
        (alice, cks.Delegate("key", ["bob"], policy)),
        (alice, cks.Undelegate("key", ["bob"])),
        (alice, cks.Audit("key")),
        (alice, cks.DeleteKey("key")),
        (alice, cks.Describe()),
        (alice, cks.Annotate("key", "label", "note")),
        (alice, cks.AddPassword("tablet", b"t" * 32)),
        (alice, cks.RemovePassword("phone")),
        (alice, cks.SetFactor(SECRET, code_at(now))),
        (alice, cks.CreateGroup("@guests")),
        (alice, cks.AddMembers("@staff", ["bob"], policy, admin=True)),
        (alice, cks.RemoveMembers("@staff", ["bob"])),
        (alice, cks.Lock("key", now + 60)),
        (alice, cks.ProveLock("locked", "challenge")),
        (alice, None),  # a parcel, which anyone can seal too
    ]
    blocks, anchor = dict(machine.disk.blocks), copy(machine.anchor)

    def feed(data):
        (login, request), edits = pick(calls, data)
        machine.restart()
        machine.disk.blocks, machine.anchor = dict(blocks), copy(anchor)
        report = client.attest()[1]
        if not request:
            packed = edited_record(parcel, edits)
            sealed, _ = migration._channel("alice").seal(here, packed, bed.rng)
            request, edits = cks.Arrive(sealed), b""
        call = edited_json(cks.Call(b"call", now, login, request), edits)
        sealed, key = channel.Channel(report.data).seal(report.said.channel_key, call, bed.rng)
        if isinstance(reply := open_reply(key, machine.host.call(sealed)), cks.Refusal):
            raise rebuilt(reply.error, reply.message, [])

    return Parser(feed, numbered([NO_CHANGE] * len(calls)))


PARSERS = hsm, provider, larch_log, cks_enclave
