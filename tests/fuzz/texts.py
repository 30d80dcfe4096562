"""What people type or paste, the files that they write, and commands to a mounted store."""

import json
import warnings
from dataclasses import asdict

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from fuzz import scenes
from fuzz.target import Parser, numbered, on_file, pick, text_of
from pinfold.cks import channel, key_files
from pinfold.common import numbers
from pinfold.common.pins import canonical_new_pin
from pinfold.common.randomness import seeded
from pinfold.common.user_files import read_toml
from pinfold.errors import InputError
from pinfold.hardware.layout import Layout
from pinfold.holepunch import Volume
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.fuse.control import Desk
from pinfold.holepunch.session import Session
from pinfold.holepunch.settings import MIN_SIZE, Settings
from pinfold.larch import otpauth, webauthn
from pinfold.larch.webauthn import origins
from pinfold.models.device_file import read_device
from pinfold.models.fleet.scenario import Scenario
from pinfold.models.pin_space import read_pins
from pinfold.models.planner.goals import Goals
from pinfold.safetypin.difftest import transcript
from pinfold.scaletrust.apps.tokens import read_claims
from pinfold.service import tokens
from support.larch import SECRET


def quantity(_):
    def feed(data):
        read, rest = pick([numbers.read_number, numbers.read_seconds, numbers.read_bytes], data)
        if read(text_of(rest)) is None:
            raise InputError("it is no quantity")

    return Parser(feed, numbered([b"1,000.5e1 ^ 2", b"1/16 days", b"1.5 GiB"]))


def pin(_):
    return Parser(lambda data: canonical_new_pin(text_of(data)), [b"0123", "pâté \uff15".encode()])


def token_file(scratch):
    feed = on_file(scratch / "token", lambda: tokens.read_token(scratch / "token"))
    return Parser(feed, [f"token: '{tokens.new_token(seeded(0))}'\n".encode()])


def backend_layout(_):
    def feed(data):
        layout = Layout.parse(text_of(data))
        again = Layout.parse(str(layout))
        assert again.kinds == layout.kinds

    return Parser(feed, [b"sim:20,swtpm", b"pkcs11:2:module=a%2Cb:token-label=c"])


def otpauth_uri(_):
    uri = f"otpauth://totp/Bank:al%20ice?secret={SECRET}&issuer=Bank&algorithm=SHA256&digits=8"
    seeds = [SECRET.encode(), f"{uri}&period=60".encode()]
    return Parser(lambda data: otpauth.read_token(text_of(data), None, None, None), seeds)


def origin(_):
    def feed(data):
        site, _, party = data.partition(b" ")
        origins.identify(text_of(site), text_of(party) or None)

    seeds = b"https://a.shop.example:8443/ shop.example", "https://bücher.example".encode()
    return Parser(feed, [*seeds, b"http://localhost"])


def webauthn_options(_):
    def feed(data):
        read, text = pick([webauthn.read_registration, webauthn.read_login], data)
        read(read_claims(text), scenes.SITE)

    return Parser(
        feed, numbered(json.dumps(o).encode() for o in (scenes.REGISTRATION, scenes.LOGIN))
    )


def key_file(_):
    key = channel.new_key(seeded(0))
    forms = PrivateFormat.PKCS8, PrivateFormat.TraditionalOpenSSL
    seeds = [
        key.private_bytes(encoding, form, NoEncryption())
        for encoding in (Encoding.PEM, Encoding.DER)
        for form in forms
    ]
    return Parser(key_files.to_pkcs8, seeds)


def device_toml(scratch):
    seed = (
        b'version = 1\nname = "Key"\nprice_usd = 20\nmultiplications_per_second = 1,000\n'
        b'[rates]\nmultiply = 2^3\n[origin]\nkind = "measured"\nmethod = "by a clock"\n'
    )
    path = scratch / "device.toml"
    return Parser(on_file(path, lambda: read_device("device", path)), [seed])


def settings_toml(scratch):
    """Of a plan or a simulation. The settings that would have another file read are left out."""
    path = scratch / "settings.toml"

    def feed(data):
        kind, text = pick([Goals, Scenario], data)
        settings = on_file(path, lambda: read_toml(path))(text)
        with warnings.catch_warnings(action="ignore"):
            kind.of({k: v for k, v in settings.items() if k not in ("device", "mix", "pins")})

    goals = b'p99 = 10 min\nmax_failure = 2^-40\nslots = 2^21\nqueue = "mm1"\nf_secret = 1/16\n'
    scenario = b'hsms = 3,100\ncluster = 40\nthreshold = 20\nepoch_wait = false\nepoch = "1 h"\n'
    return Parser(feed, numbered([goals, scenario]))


def difftest_cases(scratch):
    step = transcript.Step("request", seed=bytes(32), request=b"\1", state=(b"", b"\2"))
    path, seed = scratch / "cases.json", transcript.to_json([transcript.Case("one", (step,))])
    return Parser(on_file(path, lambda: transcript.read_cases(path)), [seed.encode()])


def pins_csv(scratch):
    def read():
        with warnings.catch_warnings(action="ignore"):
            return read_pins("pins", scratch / "pins.csv").chance(10)

    seeds = [b'# all\npin,count\n1234,"1,000"\n0000,5\nothers,70\ntotal,1075\n', b"1234;7\n1111;2"]
    return Parser(on_file(scratch / "pins.csv", read), seeds)


def mount_command(_):
    """The question that any program of the mount's owner can send by ioctl."""
    rig = Rig(Settings(size=MIN_SIZE, grace_seconds=60, password_memory_kib=32), 0)
    FileSystem.create(rig.medium, "password").close()

    def feed(data):
        medium = Rig(
            rig.medium.settings, 1, disk=rig.memory.copy(), record=rig.anchor.record
        ).medium
        volume = Volume.__new__(Volume)
        volume._session = Session(FileSystem.open(medium, "password"), 3600)
        try:
            answer = Desk(volume, lambda node: None)._answer(bytearray(data))
        except OSError as error:  # which the kernel passes on
            raise InputError(error.strerror) from None
        finally:
            volume.session.close()
        json.dumps(answer, default=asdict)

    questions = [
        ["status", {}],
        ["sync", {"end_grace": True}],
        ["undelete", {"path": "a/b", "to": None}],
        ["change_password", {"password": "new", "current": "password"}],
    ]
    return Parser(feed, [json.dumps(question).encode() for question in questions])


PARSERS = (
    quantity,
    pin,
    token_file,
    backend_layout,
    otpauth_uri,
    origin,
    webauthn_options,
    key_file,
    device_toml,
    settings_toml,
    difftest_cases,
    pins_csv,
    mount_command,
)
