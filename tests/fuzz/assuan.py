"""All that comes from GnuPG: Assuan's lines, keys as S-expressions, and its files."""

import io
from copy import copy
from functools import cache
from unittest.mock import patch

import msgspec
from cryptography.hazmat.primitives.asymmetric import rsa

from fuzz.edits import NO_CHANGE, edited_json
from fuzz.target import Parser, on_file
from pinfold.cks import channel
from pinfold.cks.gnupg import card as cards
from pinfold.cks.gnupg import failures, formats, sexp
from pinfold.cks.gnupg.agent_conf import AgentConf
from pinfold.cks.gnupg.assuan import MAX_LINE, Line
from pinfold.cks.gnupg.commands import Conversation, Shared
from pinfold.cks.gnupg.logins import Logins
from pinfold.cks.gnupg.slots import Slots
from pinfold.cks.testbed import Testbed
from pinfold.common.randomness import seeded
from pinfold.errors import PinfoldError, Refused

_PASSWORD = b"D password\0\0\nEND\n"
_LISTING = b"LEARN --force\nKEYINFO --list=sign --data\nGETATTR KEY-FPR\nREADKEY --info OPENPGP.1\n"


def _ecc_key():
    secret = channel.new_key(seeded(0)).private_numbers().private_value.to_bytes(32)
    parts = [b"ecc", [b"curve", b"NIST P-256"], [b"d", secret]]
    return sexp.encode([b"private-key", parts, [b"created-at", b"1700000000"]])


def _furnished():
    """A store in memory, and a card with two of its keys."""
    bed = Testbed()
    account = bed.store().create_user("alice", "password", "reset")
    card = cards.Card(cards.VERSION, cards.Route("store", "alice", "0" * 64))
    for slot in "sign", "decrypt":
        Slots(card, account).generate(slot, 1_700_000_000)
    return bed, card


def _converse(folder, open_store, lines):
    """The daemon answers every exception with a line, so those that are not refusals are caught."""

    def record(_, error):
        if not isinstance(error, PinfoldError):
            raise error

    said = io.BytesIO()
    with (
        patch.object(cards.Route, "open", open_store),
        patch.object(failures, "record", record),
        patch("os.fsync", int),
    ):
        Conversation(Line(io.BytesIO(lines), said), Shared(folder, Logins(folder), "2.2")).run()
    answers = said.getvalue().split(b"\n")[:-1]
    for line in answers:
        assert len(line) <= MAX_LINE
        assert line.split(b" ")[0] in (b"OK", b"ERR", b"S", b"D", b"INQUIRE")
    if errors := [line for line in answers if line.startswith(b"ERR")]:
        raise Refused(repr(errors[0])[:200])


def conversation(scratch):
    bed, card = _furnished()
    machine, text = bed.machines[0], msgspec.json.encode(card)
    blocks, anchor = dict(machine.disk.blocks), copy(machine.anchor)

    def feed(data):
        @cache
        def store():
            machine.restart()
            machine.disk.blocks, machine.anchor = dict(blocks), copy(anchor)
            return bed.store()

        (scratch / cards.FILE).write_bytes(text)
        _converse(scratch, lambda *_: store(), data)

    point = channel.point_of(channel.new_key(seeded(1))).hex().encode()
    key = b"".join(b"%%%02X" % byte for byte in _ecc_key())
    seeds = [
        _LISTING,
        b"# comment\nOPTION a=b\nSERIALNO --demand=%s\nRESTART\nBYE\n" % cards.SERIAL.encode(),
        b"GETINFO version\nGETINFO card_list\nGETINFO active_apps\nPASSWD --clear 1\nRESET\n",
        b"SETDATA 00\nSETDATA --append %s\nPKSIGN OPENPGP.1\n%s" % (b"11" * 31, _PASSWORD),
        b"SETDATA %s\nPKDECRYPT OPENPGP.2\n%s" % (point, _PASSWORD),
        b"SETATTR KEY-ATTR --force+3+19+nistp256\nKEYINFO OPENPGP.1\n",
        b"GENKEY --force --timestamp=20300131T120000 3\n" + _PASSWORD,
        b"WRITEKEY --force OPENPGP.1\nD %s\nEND\n%s" % (key, _PASSWORD),
        b"CHECKPIN 1\n%sPINFOLD_LEND 00 11\nKILLSCD\n" % _PASSWORD,
    ]
    return Parser(feed, seeds)


def private_key(_):
    numbers = rsa.generate_private_key(65537, 3072).private_numbers()
    values = numbers.public_numbers.n, 65537, numbers.d, numbers.p, numbers.q
    parts = [[bytes([n]), formats._signed(v)] for n, v in zip(b"nedpq", values, strict=True)]
    rsa_key = sexp.encode([b"private-key", [b"rsa", *parts], [b"created-at", b"1"]])
    return Parser(formats.private_key, [_ecc_key(), rsa_key])


def card_file(scratch):
    _, card = _furnished()

    def feed(data):
        (scratch / cards.FILE).write_bytes(edited_json(card, data))
        _converse(scratch, None, _LISTING)

    return Parser(feed, [NO_CHANGE])


def agent_conf(scratch):
    def change():
        with patch("os.fsync", int):
            (conf := AgentConf(scratch)).check(force=False)
            conf.add(scratch / "pinfold-cks" / "scdaemon")
            conf.remove()

    seed = b"# mine\r\ndefault-cache-ttl 60\nscdaemon-program /a/pinfold-cks/scdaemon"
    return Parser(on_file(scratch / "gpg-agent.conf", change), [seed])


PARSERS = conversation, private_key, card_file, agent_conf
