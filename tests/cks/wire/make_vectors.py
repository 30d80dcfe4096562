"""Writes docs/cks-vectors.json from a seed: `python tests/cks/wire/make_vectors.py`."""

import hashlib
import json
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from pinfold.cks import BadQuote, Policy, channel
from pinfold.cks import messages as m
from pinfold.cks.attestation import Charter, Instance, Report
from pinfold.cks.client import ROUNDS, checked, stretch
from pinfold.cks.enclave.algorithms import pkcs8
from pinfold.cks.testbed import MEASUREMENT, Testbed
from pinfold.common.pins import canonical_pin
from pinfold.common.randomness import seeded
from pinfold.common.text import canonical_text
from pinfold.errors import InputError
from pinfold.hardware import quote
from pinfold.hardware.enclave import evidence
from pinfold.hardware.enclave.platform import AnchorPlatform
from pinfold.hardware.features import Clock

FILE = Path(__file__).parents[3] / "docs/cks-vectors.json"
VERSION, SEED = 1, 0
TYPED = [
    "plain",
    " \tends\u00a0\u3000",
    "\x1c\x85ends that only some languages trim\x1f",
    "zoe\u0308",
    "\ufb01 \uff21 \u00b2 \u2460",
    "\u0664\u0968\uff13\U0001d7d8",
    "\ufeffin\u200bvisi\u202eble\u2069",
    "e\u200b\u0301",
    "\U0001f469\u200d\U0001f4bb",
    "\u1100\u1161\u11a8",
    "\u200b",
    " ",
    "a\tb",
]
LOGINS = [
    ("alice", "correct horse"),
    ("alice", "reset me"),
    ("zoe\u0308", " \uff30in \u0664\u0968"),
]


def spellings(typed):
    def attempt(spell):
        try:
            return spell()
        except InputError:
            return None

    name = attempt(lambda: canonical_text(typed, "name", 1, 200))
    password = attempt(lambda: canonical_pin(typed).decode())
    return {"typed": typed, "name": name, "password": password}


def stretching(user, password):
    stretched = stretch(canonical_text(user, "name", 1, 200), canonical_pin(password))
    return {"user": user, "password": password, "rounds": ROUNDS, "stretched": stretched.hex()}


def as_from_a_tpm(rng):
    """Laid out as a TPM's, with a signer's name and boot registers that are not blank."""
    signer, point = channel.new_key(rng), channel.point_of(channel.new_key(rng))
    platform = channel.point_of(signer)
    charter = Charter(1, [Instance(platform, point)], None)
    data = msgspec.json.encode(Report(charter, point, channel.point_of(channel.new_key(rng))))
    plain = quote.simulated_statement(evidence.nonce(MEASUREMENT, data), Clock(2, 123_456))
    statement = plain[:6] + b"\0\x22\0\x0b" + rng(32) + plain[8:-32] + rng(32)
    der = signer.sign(statement, ec.ECDSA(hashes.SHA256(), deterministic_signing=True))
    signature = b"".join(half.to_bytes(32) for half in decode_dss_signature(der))
    return msgspec.json.encode(evidence.Evidence(MEASUREMENT, data, platform, statement, signature))


def quotes():
    machine, stranger = Testbed(SEED).machines[0], Testbed(SEED + 1).machines[0]
    three = Testbed(SEED, instances=3, time_server=True).machines[0]
    found = evidence.verify(good := machine.host.attest())

    def altered(**changes):
        return msgspec.json.encode(msgspec.structs.replace(found, **changes))

    for about, encoded in {
        "a simulated anchor": good,
        "a TPM's layout": as_from_a_tpm(seeded(SEED, "tpm")),
        "three instances and a time server": three.host.attest(),
        "a wrong signature": altered(signature=found.signature[::-1]),
        "altered data": altered(data=found.data + b" "),
        "another enclave": AnchorPlatform(machine.anchor, b"\1" * 32).quote(found.data),
        "a platform outside the charter": AnchorPlatform(stranger.anchor, MEASUREMENT).quote(
            found.data
        ),
        "instances that have not met": three.card(),
    }.items():
        try:
            fingerprint = checked(encoded, Report, None, MEASUREMENT.hex()).said.charter.fingerprint
        except BadQuote:
            fingerprint = None
        yield {"about": about, "evidence": encoded.decode(), "fingerprint": fingerprint}


class Recorder:
    """A client that writes down each step."""

    def __init__(self):
        self.bed, self.rng, self.exchanges = Testbed(SEED), seeded(SEED, "client"), []
        self.evidence, self.report = self.bed.client().attest()

    def ask(self, login, request, id=None):
        call = msgspec.json.encode(m.Call(id or self.rng(4), int(self.bed.time), login, request))
        drawn, receiver = self.rng(48), self.report.said.channel_key
        own = channel.new_key(lambda _: drawn)
        padded = channel.padded(call)
        sealed, key = channel.Channel(self.report.data).seal(receiver, padded, lambda _: drawn)
        response = self.bed.machines[0].host.call(sealed)
        reply = channel.open_reply(key, response).rstrip()
        self.exchanges.append(
            {
                "call": call.decode(),
                "ephemeral_key": own.private_numbers().private_value.to_bytes(32).hex(),
                "shared": channel.agree(own, receiver).hex(),
                "key": key.hex(),
                "request": sealed.hex(),
                "response": response.hex(),
                "reply": reply.decode(),
            }
        )
        return msgspec.json.decode(reply, type=m.Reply)


def conversation(password, reset_password, zoes_password):
    """Each request at least once, and each refusal that a client must handle."""
    recorder, other = Recorder(), Testbed(SEED + 1)
    ask, rng, now = recorder.ask, recorder.rng, int(recorder.bed.time)
    alice, zoe = m.Login("alice", password, "", rng(16)), m.Login("zo\u00eb", zoes_password)
    resetting, digest = m.Login("alice", reset_password), hashlib.sha256(b"hello").digest()

    ask(alice, m.CreateUser(reset_password))
    ask(zoe, m.CreateUser(rng(32), 60))
    key = ask(alice, m.GenKey("p256", "work")).key_id
    ask(alice, m.ImportKey(pkcs8(channel.new_key(rng)), "old"))
    ask(alice, m.Annotate("old", "older", "from a laptop"))
    ask(alice, m.SetPolicy("older", Policy(operations=("decrypt",))))
    ask(alice, m.Decrypt("older", channel.point_of(channel.new_key(rng))))
    ask(alice, m.DeleteKey("older"))
    ask(alice, m.Sign("older", digest))
    ask(alice, m.Delegate(key, [zoe.user], Policy(expires=now + 3600, uses=1)))
    ask(zoe, m.Sign(key, digest), id=b"once")
    ask(zoe, m.Sign(key, digest), id=b"once")
    ask(zoe, m.Sign(key, digest))
    ask(alice, m.CreateGroup("@team"))
    ask(alice, m.AddMembers("@team", [zoe.user], Policy(uses=10)))
    ask(zoe, m.Describe())
    ask(alice, m.RemoveMembers("@team", [zoe.user]))
    ask(alice, m.Undelegate(key, [zoe.user]))
    ask(alice, m.Audit(key))
    ask(alice, m.Lock(key, now + 86_400))
    ask(alice, m.ProveLock(key, "a new challenge"))

    there = other.store().create_user("alice", "password", "reset")
    there.gen_key(label="moved")
    charter = recorder.report.said.charter
    leave = m.Leave(recorder.evidence, MEASUREMENT, charter.fingerprint, "alice")
    parcel = other.client().ask(m.Login("alice", stretch("alice", b"reset", 1)), leave, m.Parcel)
    ask(alice, m.Arrive(parcel.sealed))
    theirs, report = other.client().attest()
    ask(resetting, m.Leave(theirs, MEASUREMENT, report.said.charter.fingerprint, "alice"))

    ask(alice, m.AddPassword("phone", rng(32)))
    ask(alice, m.RemovePassword("phone"))
    app = TOTP(secret := rng(20), 6, hashes.SHA1(), 30)
    ask(alice, m.SetFactor(secret, app.generate(now).decode()))
    ask(m.Login("alice", password, "", session := rng(16)), m.Describe())
    ask(m.Login("alice", password, app.generate(now + 30).decode(), session), m.SetFactor(None))
    ask(resetting, m.ResetPassword(rng(32)))
    ask(alice, m.Describe())
    ask(alice, m.Describe())
    return {
        "evidence": recorder.evidence.decode(),
        "context": hashlib.sha256(recorder.report.data).hexdigest(),
        "exchanges": recorder.exchanges,
    }


def text():
    stretched = [stretching(*login) for login in LOGINS]
    vectors = {
        "version": VERSION,
        "measurement": MEASUREMENT.hex(),
        "spellings": list(map(spellings, TYPED)),
        "stretching": stretched,
        "quotes": list(quotes()),
        "conversation": conversation(*(bytes.fromhex(each["stretched"]) for each in stretched)),
    }
    return json.dumps(vectors, indent=1) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), "ascii")
