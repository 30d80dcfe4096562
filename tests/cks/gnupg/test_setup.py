"""What gpg-setup and gpg-remove do to a GnuPG home."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from pinfold import cks
from pinfold.cks.gnupg import certificate
from pinfold.cks.gnupg.agent_conf import AgentConf
from pinfold.cks.gnupg.assuan import MAX_LINE
from pinfold.cks.gnupg.logins import Login
from pinfold.errors import InputError, Refused
from support import pinfold
from support.gnupg import PASSWORD, UID


def test_setting_up_twice_changes_nothing_and_it_can_be_undone(home, gpg_url, alice):
    theirs = b"# mine\ndefault-cache-ttl 5\nscdaemon-program /opt/other daemon\n"
    home.conf.write_bytes(theirs)
    with pytest.raises(InputError, match=r"scdaemon-program /opt/other daemon; pass --force"):
        home.setup(gpg_url, alice.user)
    assert list(home.path.iterdir()) == [home.conf]

    home.gpg("--quick-gen-key", "Local", "nistp256", "sign", password="")
    slots = home.setup(gpg_url, alice.user, "--uid", UID, "--force", "--remember", "1 h")
    files = home.conf, home.folder / "card.json"
    before = [file.read_bytes() for file in files], home.gpg("--export").stdout
    assert home.setup(gpg_url, alice.user, "--uid", UID) == slots
    assert ([file.read_bytes() for file in files], home.gpg("--export").stdout) == before
    assert len(alice.overview().keys) == 2
    with pytest.raises(InputError, match=f"is set up for {alice.user} at"):
        home.setup(gpg_url, "bob")

    assert home.pinfold("gpg-remove")["removed"]
    assert home.conf.read_bytes() == theirs
    assert not home.folder.exists()
    secret = home.gpg("--with-colons", "--list-secret-keys").stdout.decode()
    assert re.findall(r"(?m)^uid:(?:[^:]*:){8}([^:]*)", secret) == ["Local"]
    assert len(alice.overview().keys) == 2
    assert not home.pinfold("gpg-remove")["removed"]


def test_each_device_makes_the_same_certificate_of_chosen_keys(new_home, gpg_url, alice):
    alice.gen_key(label="mail")
    alice.annotate(alice.gen_key(label="code"), note="mine [openpgp created=1500000000]")
    options = "--uid", UID, "--sign-key", "code", "--decrypt-key", "mail"
    first, second = new_home(), new_home()
    second.path.rmdir()
    assert first.setup(gpg_url, alice.user, *options) == second.setup(gpg_url, alice.user, *options)
    listed = [each.gpg("--with-colons", "--list-keys").stdout for each in (first, second)]
    prints = [re.findall(rb"(?m)^fpr:+(\w+)", each) for each in listed]
    assert len(prints[0]) == 2
    assert prints[0] == prints[1]
    assert alice.key("code").note == "mine [openpgp created=1500000000 sign=1]"


def test_a_certificate_that_the_policy_refuses_names_the_cause(home, gpg_url, alice):
    alice.gen_key(label="spent", policy=cks.Policy(uses=0))
    with pytest.raises(Refused, match="its certificate is not: the key's policy has no uses left"):
        home.setup(gpg_url, alice.user, "--uid", UID, "--sign-key", "spent")


def test_bad_input_sets_nothing_up(home, gpg_url, alice):
    alice.gen_key(label="mail", policy=cks.Policy(operations=("decrypt",)))
    for options, typed, cause in [
        (["--uid", "Alice\nKey-Type: DSA"], PASSWORD, "a user id holds a control character"),
        (["--uid", "x" * 201], PASSWORD, "a user id is text of 1 to 200"),
        (["--type", "ed25519"], PASSWORD, "a key's type is one of"),
        (["--remember", "8 days"], PASSWORD, "at most 7 days"),
        (["--sign-key", "none"], PASSWORD, "you have no key"),
        (["--sign-key", "mail"], PASSWORD, "does not allow sign"),
        (["--uid", UID, "--auth-key", "none"], PASSWORD, "you have no key"),
        (["--fingerprint", "0" * 64], PASSWORD, "this is another store"),
        ([], "é" * 45, "over GnuPG's limit of 88 bytes"),
        ([], "wrong", "wrong password"),
    ]:
        with pytest.raises((InputError, Refused), match=cause):
            home.setup(gpg_url, alice.user, *options, typed=typed)
        assert not list(home.path.iterdir())


def test_the_command_says_in_one_line_that_gnupg_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = pinfold("cks", "gpg-setup", tmp_path, "--user", "alice", "--homedir", tmp_path / "home")
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert "gpgconf is not on the PATH" in done.stderr


@pytest.mark.parametrize(
    "text", [b"", b"quiet\r\n", b"# caf\xe9\n#scdaemon-program /x\n", b"\n\n  quiet  \n"]
)
def test_settings_come_back_byte_for_byte_through_a_link(tmp_path, text):
    (real := tmp_path / "dotfile").write_bytes(text)
    real.chmod(0o640)
    (tmp_path / "gpg-agent.conf").symlink_to(real)
    AgentConf(tmp_path).check(force=False)
    program = tmp_path / "pinfold-cks/scdaemon"
    assert [AgentConf(tmp_path).add(program) for _ in range(2)] == [True, False]
    assert real.read_bytes().endswith(f"\nscdaemon-program {program}\n".encode())
    assert AgentConf(tmp_path).remove()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (text, 0o640)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"  disable-scdaemon\r\n", "has disable-scdaemon"),
        (b"scdaemon-program /h/pinfold-cks/scdaemon\n\tscdaemon-program\t/later", "/later; pass"),
        ("quiet".encode("utf-16"), "is not UTF-8"),
        (b"#" * (2**20 + 1), "over the limit of 1 MiB"),
    ],
    ids=["disabled", "overridden", "utf-16", "large"],
)
def test_settings_that_are_in_the_way_are_named(tmp_path, text, cause):
    (tmp_path / "gpg-agent.conf").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        AgentConf(tmp_path).check(force=False)


@pytest.mark.parametrize("greeting", [b"", b"OK\n"])
def test_a_daemon_whose_line_never_ends_is_refused(greeting, tmp_path, monkeypatch):
    def babble():
        connection, _ = listener.accept()
        connection.sendall(greeting + b"x" * 3 * MAX_LINE)
        return connection

    monkeypatch.chdir(tmp_path)
    gnupg = SimpleNamespace(agent=lambda _: [b"D daemon"])
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(60)
        listener.bind("daemon")
        listener.listen()
        daemon = pool.submit(babble)
        with (
            pytest.raises(Refused, match="not Pinfold's"),
            certificate._lent(gnupg, Login(b"", b"")),
        ):
            pass
        daemon.result().close()
