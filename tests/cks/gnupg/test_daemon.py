"""The daemon's side of Assuan, over a store in memory."""

import io
from urllib.parse import quote_from_bytes, unquote_to_bytes

import pytest
from cryptography.hazmat.primitives.asymmetric import padding

from pinfold.cks.gnupg import card as cards
from pinfold.cks.gnupg import failures, sexp
from pinfold.cks.gnupg.assuan import MAX_LINE, Line
from pinfold.cks.gnupg.commands import Conversation, Shared
from pinfold.cks.gnupg.failures import Code
from pinfold.cks.gnupg.logins import Logins
from pinfold.cks.testbed import Testbed
from pinfold.errors import InputError

PASSWORD = "D secret%00%00\nEND"
SIGN = f"SETDATA {'ab' * 32}\nPKSIGN OPENPGP.1"


class Device:
    def __init__(self, bed, folder, user):
        folder.mkdir()
        cards.save(folder, cards.Card(cards.VERSION, cards.Route("store", user, "0" * 64)))
        self.folder, self.shared = (
            folder,
            Shared(folder, Logins(folder, lambda: bed.time), "2.2.40"),
        )

    def say(self, *lines):
        """The answers, after the greeting."""
        said, answers = io.BytesIO("".join(f"{line}\n" for line in lines).encode()), io.BytesIO()
        Conversation(Line(said, answers), self.shared).run()
        return answers.getvalue().split(b"\n")[1:-1]

    def key_in(self, slot):
        return cards.load(self.folder).key_in(slot)


@pytest.fixture
def bed(monkeypatch):
    bed = Testbed()
    monkeypatch.setattr(cards.Route, "open", lambda *_: bed.store())
    return bed


@pytest.fixture
def account(bed):
    return bed.store().create_user("alice", "secret", "reset")


@pytest.fixture
def device(bed, account, tmp_path):
    """It has a signing key, and is logged in."""
    device = Device(bed, tmp_path / "device", "alice")
    assert device.say("GENKEY 1", PASSWORD)[-1] == b"OK"
    return device


def code(line):
    assert line.startswith(b"ERR ")
    return Code(int(line.split()[1]) & 0xFFFF)


def data(lines):
    return unquote_to_bytes(b"".join(line[2:] for line in lines if line.startswith(b"D ")))


@pytest.mark.parametrize("user", ["a+b %0AS KEY-FPR 1 00", "%" * 200, "😀" * 200])
def test_names_stay_text(bed, tmp_path, user):
    account = bed.store().create_user(user, "secret", "reset")
    device = Device(bed, tmp_path / "device", user)
    device.say("GENKEY 1", PASSWORD)
    account.annotate("gpg-sign-1", label=user)
    lines = device.say("CHECKPIN x", "RESET", "LEARN --force", SIGN, PASSWORD)
    assert max(map(len, lines)) <= MAX_LINE
    assert sum(line.startswith(b"S KEY-FPR") for line in lines) == 1
    [login] = (line.split()[2:] for line in lines if line.startswith(b"S LOGIN-DATA"))
    assert [unquote_to_bytes(word.replace(b"+", b" ")).decode() for word in login] == [user]
    [prompt] = (line for line in lines if line.startswith(b"INQUIRE"))
    assert user in unquote_to_bytes(prompt).decode()
    assert len(data(lines)) == 64


def test_a_login_ends_with_time_or_with_its_password(bed, account, device):
    assert device.say(SIGN)[-1] == b"OK"
    bed.wait(601)
    assert device.say(SIGN, PASSWORD)[1].startswith(b"INQUIRE NEEDPIN")
    bed.store().reset_password("alice", "reset", "new")
    assert code(device.say(SIGN)[-1]) == Code.BAD_PIN
    bed.wait(2)
    assert device.say(SIGN, "D new\nEND")[-1] == b"OK"


def test_devices_agree_on_a_slot_and_ignore_a_strangers_key(bed, account, device, tmp_path):
    stranger = bed.store().create_user("mallory", "other", "reset")
    offered = stranger.annotate(stranger.gen_key(), note="[openpgp created=1 sign=99 decrypt=99]")
    stranger.delegate(offered, "alice")
    other, old = Device(bed, tmp_path / "other", "alice"), device.key_in("sign")
    other.say("GENKEY --force --timestamp=20200101T000000 1", PASSWORD)
    device.say("CHECKPIN x")
    assert device.key_in("sign") == other.key_in("sign") != old
    assert device.key_in("sign").created == 1_577_836_800
    assert offered.key_id not in (device.folder / "card.json").read_text()
    assert other.say(f"SETDATA {'ab' * 32}", f"PKSIGN {old.grip}")[-1] == b"OK"


def test_an_rsa_ciphertext_is_a_number_of_any_length(device):
    device.say("SETATTR KEY-ATTR --force+2+1+rsa3072", "GENKEY 2")
    public, ciphertext = device.key_in("decrypt").public, b"\1"
    while ciphertext[0]:
        ciphertext = public.encrypt(b"%\r\n", padding.PKCS1v15())
    for each in (ciphertext[1:], b"\0" + ciphertext):
        parts = f"SETDATA {each[:99].hex()}", f"SETDATA --append {each[99:].hex()}"
        assert data(device.say(*parts, "PKDECRYPT OPENPGP.2")) == b"%\r\n"


def keydata(*parts):
    key = sexp.encode([b"private-key", [b"ecc", *parts], [b"created-at", b"1500000000"]])
    return f"WRITEKEY --force OPENPGP.3\nD {quote_from_bytes(key)}\nEND"


def test_a_key_that_is_imported_twice_is_kept_once(account, device):
    for _ in range(2):
        assert device.say(keydata([b"curve", b"NIST P-256"], [b"d", b"\7"]))[-1] == b"OK"
    assert [key.note for key in account.overview().keys][1:] == [
        "[openpgp created=1500000000 auth=1]"
    ]


BAD = {
    "APDU 00": Code.UNKNOWN_COMMAND,
    "PKSIGN": Code.INV_VALUE,
    "PKSIGN OPENPGP.2": Code.NO_SECKEY,
    "SETDATA xyz": Code.INV_VALUE,
    f"SETDATA {'0' * 2000}": Code.TOO_LARGE,
    f"SETDATA --append {'0' * 900}\n" * 19: Code.TOO_LARGE,
    f"SETDATA {'00' * 20}\nPKSIGN --hash=sha1 OPENPGP.1": Code.DIGEST_ALGO,
    "SETDATA 04\nPKDECRYPT OPENPGP.1": Code.FORBIDDEN,
    "GENKEY 1": Code.EXISTS,
    "GENKEY 4": Code.INV_VALUE,
    "GENKEY --timestamp=22000101T000000 2": Code.INV_VALUE,
    "SERIALNO --demand=D27600": Code.CARD_NOT_PRESENT,
    "SETATTR DISP-NAME x": Code.NOT_SUPPORTED,
    "PASSWD 1": Code.NOT_SUPPORTED,
    f"RESET\n{SIGN}\nCAN": Code.CANCELED,
    f"RESET\n{SIGN}\nD {'x' * 89}\nEND": Code.BAD_PIN,
    f"RESET\n{SIGN}\nD %FF\nEND": Code.BAD_PIN,
    f"RESET\n{SIGN}\nD {'x' * 2000}\nD secret\nEND": Code.TOO_LARGE,
    "WRITEKEY OPENPGP.3\nD (3:abc\nEND": Code.INV_VALUE,
    keydata([b"curve", b"Ed25519"], [b"d", b"\7"]): Code.PUBKEY_ALGO,
    keydata([b"curve", b"NIST P-256"], [b"d", b"\0"]): Code.BAD_SECKEY,
    keydata([b"n", b"\7"]): Code.BAD_SECKEY,
}


@pytest.mark.parametrize("lines", BAD, ids=lambda lines: lines[:30])
def test_a_bad_command_gets_its_error_and_the_next_one_works(device, lines):
    *_, error, after = device.say(lines, "NOP")
    assert (code(error), after) == (BAD[lines], b"OK")
    assert "secret" not in "".join(failures.logged(device.folder))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2, "more": 0', "upgrade Pinfold"),
        ('"route"', '"root"', "is damaged"),
        ("BEGIN PUBLIC", "BEGIN", "is damaged"),
    ],
)
def test_a_card_file_that_cannot_be_read_is_named(device, old, new, cause):
    (path := device.folder / "card.json").write_text(path.read_text().replace(old, new))
    assert code(device.say("LEARN")[-1]) == Code.CONFIGURATION
    assert cause in failures.logged(device.folder)[-1]


def test_the_log_is_bounded_and_holds_only_known_messages(tmp_path):
    (tmp_path / failures.LOG).write_text("old\n" * failures.MAX_LINES)
    failures.record(tmp_path, InputError("two\nlines"))
    failures.record(tmp_path, KeyError("secret"))
    lines = failures.logged(tmp_path)
    assert len(lines) == failures.MAX_LINES
    causes = [line.partition(": ")[2] for line in lines[-2:]]
    assert causes == ["two?lines", "the daemon failed with KeyError"]
