"""Replies: a client runs against a recording of its server, in which one reply is edited."""

import warnings
from copy import copy
from dataclasses import replace
from functools import lru_cache
from types import SimpleNamespace
from unittest.mock import patch

from fuzz import scenes
from fuzz.edits import NO_CHANGE, edited, edited_json, edited_record
from fuzz.target import Parser, numbered, pick
from pinfold.cks import channel
from pinfold.cks.attestation import Report, attested
from pinfold.cks.client import open_reply
from pinfold.cks.messages import Done, Output, Refusal
from pinfold.cks.testbed import Testbed as CksBed
from pinfold.common.randomness import seeded
from pinfold.engines.fast import FastEngine
from pinfold.errors import InputError, PinfoldError, Refused, ServiceUnavailable
from pinfold.hardware.enclave import evidence
from pinfold.hardware.enclave.platform import AnchorPlatform
from pinfold.larch.testbed import Device
from pinfold.larch.testbed import Testbed as LarchBed
from pinfold.primitives.circuits.builder import Builder
from pinfold.primitives.mpc import garbling
from pinfold.primitives.mpc.party import Cheating, Party, run_together
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.testbed import Testbed, back_up_bytes, recover_bytes
from pinfold.service import replies


def _played_back(runs):
    """Each run takes a function that stands between its client and the real server's `call`."""
    steps = []
    for run in runs:
        heard = []

        def record(call, *request, heard=heard):
            try:
                heard.append(call(*request))
            except PinfoldError as error:
                heard.append(error)
                raise
            return heard[-1]

        with warnings.catch_warnings(action="ignore"):
            run(record)
        steps += [(run, heard, place) for place, said in enumerate(heard) if type(said) is bytes]

    def feed(data):
        (run, heard, place), edits = pick(steps, data)
        left = [*heard[:place], edited_record(heard[place], edits), *heard[place + 1 :]]

        def play(*_):
            if not left:
                raise ServiceUnavailable("the recording has ended")
            if isinstance(reply := left.pop(0), PinfoldError):
                raise copy(reply)
            return reply

        with warnings.catch_warnings(action="ignore"):
            run(play)

    return Parser(feed, numbered([NO_CHANGE] * len(steps)))


def safetypin_client(_):
    bed = Testbed(scenes.fleet_parameters())
    bed.change_roster(join=1)
    downloads = {}

    def download(request):
        if request not in downloads:
            downloads[request] = list(bed.connection.download(request))
        return iter(downloads[request])

    def run(errand):
        def through(between):
            client = bed.new_client("new")
            client.provider = SimpleNamespace(
                call=lambda *request: between(bed.connection.call, *request), download=download
            )
            client.follow_roster()
            errand(client.user("alice"))

        return through

    return _played_back(
        [
            run(lambda user: back_up_bytes(user, "1", b"data", Wishes(protect_salt=True))),
            run(lambda user: recover_bytes(user, "1")),
        ]
    )


def larch_client(_):
    bed = LarchBed(presignatures=2)
    real, latest = bed.device.means, [bed.device]

    def run(number, errand):
        began = []

        def through(between):
            began[:] = began or (latest[0].state, bed.now + 1)
            state, now = began
            link = SimpleNamespace(call=lambda *request: between(real.link("log0").call, *request))
            ticks = (now + tick / 512 for tick in range(10**6))
            means = replace(real, rng=seeded(number), clock=ticks.__next__, link=lambda _: link)
            latest[0], bed.now = Device(means, state), now
            with patch("pinfold.larch.webauthn.ceremonies.system", bytes):  # a login's salt
                errand(latest[0])

        return through

    return _played_back([run(*each) for each in enumerate(scenes.larch_errands())])


class _Remembering(FastEngine):
    """The base transfers are the same in every run, and would be most of its time."""

    _diffie_hellman = staticmethod(lru_cache(4096)(FastEngine()._diffie_hellman))
    public_key = staticmethod(lru_cache(4096)(FastEngine().public_key))


def garbling_round(_):
    """The preparation of a small circuit, as for TOTP, with one party's message edited."""
    builder, engine = Builder(a=8, b=8), _Remembering()
    a, b = builder.inputs.values()
    task, sent = garbling.Task(builder.circuit(sum=a + b), {"a": 0, "b": 1}), []

    def prepare(channel):
        first, second = (Party(engine, index, 2, seeded(index)) for index in range(2))
        garbler = garbling.prepare_garbler(second, task, {"b": b"\1"})
        run_together([garbling.prepare_evaluator(first, task), garbler], channel)

    prepare(lambda number, by, to, message: sent.append((number, by)) or message)

    def feed(data):
        chosen, edits = pick(sent, data)

        def channel(number, by, to, message):
            changed = edited(bytes(message), edits) if (number, by) == chosen else message
            return changed if isinstance(changed, bytes) else message

        try:
            prepare(channel)
        except Cheating as error:  # as Larch's client and log have it
            raise Refused(str(error)) from None

    return Parser(feed, [b"\0" + NO_CHANGE])


def cks_reply(_):
    """The client's key seals the edited reply, as a store's enclave could."""
    bed, key = CksBed(), bytes(32)
    account = bed.store().create_user("alice", "password", "reset")
    honest = [Done(), Output(b"data"), account.gen_key(), account.overview()]
    honest.append(Refusal("Refused", "no", 1))

    def feed(data):
        reply, edits = pick(honest, data)
        open_reply(key, channel.seal_reply(key, edited_json(reply, edits)))

    return Parser(feed, numbered([NO_CHANGE] * len(honest)))


def cks_quote(_):
    """Any machine can sign a quote, so what is said in one is edited before it is signed."""
    machine = CksBed(time_server=True).machines[0]
    said = attested(machine.host.attest(), Report).said
    platform = AnchorPlatform(machine.anchor, machine.measurement)

    def feed(data):
        return attested(platform.quote(edited_json(said, data)), Report).said.charter.fingerprint

    return Parser(feed, [NO_CHANGE])


def enclave_evidence(_):
    return Parser(evidence.verify, [CksBed().machines[0].host.attest()])


def http_error(_):
    def feed(data):
        error = replies.decode_error(400, data, [])
        if str(error) != "no":
            raise error

    return Parser(feed, [replies.encode_error(InputError("no"))[1]])


PARSERS = (
    safetypin_client,
    larch_client,
    garbling_round,
    cks_reply,
    cks_quote,
    enclave_evidence,
    http_error,
)
