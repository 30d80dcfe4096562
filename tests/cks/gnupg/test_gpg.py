"""Stock gpg, with its keys in a store."""

import re
import shutil
import time

import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

from pinfold import cks
from pinfold.common.locking import is_held
from pinfold.hardware.lone_anchor import LOCK
from support import needs
from support.gnupg import PASSWORD, UID

NEW_KEYS = {
    "cardedit.genkeys.backup_enc": "n",
    "cardedit.genkeys.replace_keys": "y",
    "keygen.valid": "0",
    "keygen.name": "Alice Again",
    "keygen.email": "again@example.org",
    "keygen.comment": "",
}


@pytest.mark.parametrize("type", ["p256", "rsa3072"])
def test_two_devices_sign_and_decrypt_with_the_same_keys(new_home, gpg_url, alice, type):
    laptop, desktop = new_home(), new_home()
    slots = laptop.setup(gpg_url, alice.user, "--uid", UID, "--type", type)
    assert {key.type for key in alice.overview().keys} == {type}
    assert laptop.verifies(laptop.gpg("--sign", data=b"text").stdout)
    assert laptop.gpg("--decrypt", data=laptop.encrypt(b"secret")).stdout == b"secret"

    desktop.gpg("--import", data=laptop.gpg("--export").stdout)
    assert desktop.setup(gpg_url, alice.user) == slots
    assert desktop.gpg("--decrypt", data=laptop.encrypt(b"again")).stdout == b"again"
    for hash in ("sha256", "sha384", "sha512"):
        assert laptop.verifies(desktop.gpg("--digest-algo", hash, "--sign", data=b"text").stdout)
    assert alice.audit(slots["sign"]["key_id"], last=1)[0].detail == "sha512"
    on_card = re.search(r"(?m)^fpr:(\w+):(\w+):", _text(desktop, "--card-status")).groups()
    assert list(on_card) == re.findall(r"(?m)^fpr:+(\w+)", _text(desktop, "--list-keys"))
    for file in (*laptop.path.rglob("*"), *desktop.path.rglob("*")):
        assert not file.is_file() or PASSWORD.encode() not in file.read_bytes()


def test_git_signs_a_commit_with_a_password_from_pinentry(home, gpg_url, alice, tmp_path):
    needs(shutil.which("git"), "git")
    prompts = home.use_pinentry(PASSWORD)
    home.setup(gpg_url, alice.user, "--uid", UID)
    git = "git", "-C", tmp_path, "-c", "user.name=Alice Ünal", "-c", "user.email=alice@example.org"
    alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    home.run(*git, "init", **alone)
    for _ in range(2):
        home.run(*git, "commit", "-S", "--allow-empty", "-m", "Signed", **alone)
    assert "Good signature" in home.run(*git, "verify-commit", "HEAD", **alone).stderr
    assert prompts.read_text().splitlines() == [
        f"Enter the password of {alice.user}%0Aat {gpg_url}%0Ato sign with the key gpg-sign-1"
    ]
    home.agent("SCD RESET")
    assert "cancelled" in home.run("gpg", "--sign", ok=False).stderr


def test_gpg_generates_keys_and_the_old_ones_still_work(new_home, gpg_url, alice):
    home, other = new_home(), new_home()
    old = home.setup(gpg_url, alice.user, "--uid", UID)
    old_message = home.encrypt(b"old")
    menu = {
        "cardedit.prompt": ["admin", "key-attr", "generate", "quit"],
        "cardedit.genkeys.algo": ["2", "1", "1", "2"],
        "cardedit.genkeys.size": ["2048", "3072"],
        "keygen.curve": "3",
    }
    assert "KEY_CREATED" in home.converse(["--card-edit"], NEW_KEYS | menu)
    assert home.last_error().endswith("a store has rsa3072 and nistp256, not rsa2048")
    assert {key.label: (key.type, key.origin) for key in alice.overview().keys} == {
        label: ("rsa3072" if label == "gpg-decrypt-2" else "p256", "generated")
        for label in ("gpg-sign-1", "gpg-decrypt-1", "gpg-sign-2", "gpg-decrypt-2", "gpg-auth-1")
    }
    other.gpg("--import", data=home.gpg("--export").stdout)
    new = other.setup(gpg_url, alice.user)
    assert [each["label"] for each in new.values()] == ["gpg-sign-2", "gpg-decrypt-2", "gpg-auth-1"]
    for each in (home, other):
        assert each.gpg("--decrypt", data=old_message).stdout == b"old"
        assert each.gpg("-d", data=home.encrypt(b"new", "again@example.org")).stdout == b"new"
        for slots in (old, new):
            signed = each.gpg("-u", slots["sign"]["certificate"] + "!", "--sign", data=b"text")
            assert home.verifies(signed.stdout)


def test_keytocard_moves_keys_into_the_store(home, gpg_url, alice):
    home.gpg("--quick-gen-key", UID, "nistp256", "sign", password="")
    fingerprint = re.search(r"(?m)^fpr:+(\w+)", _text(home, "--list-keys"))[1]
    home.gpg("--quick-add-key", fingerprint, "rsa3072", "encr", password="")
    message = home.encrypt(b"secret")
    assert home.setup(gpg_url, alice.user) == {}
    menu = {
        "keyedit.prompt": ["keytocard", "key 1", "keytocard", "save"],
        "keyedit.keytocard.use_primary": "y",
        "cardedit.genkeys.storekeytype": ["1", "2"],
    }
    home.converse(["--edit-key", fingerprint], menu)
    assert [key.origin for key in alice.overview().keys] == ["imported"] * 2
    assert f"fpr:{fingerprint}:" in _text(home, "--card-status")
    assert home.gpg("--decrypt", data=message).stdout == b"secret"
    assert home.verifies(home.gpg("--sign", data=b"text").stdout)
    assert [entry.operation for entry in alice.audit(last=2)] == ["pkdecrypt", "pksign"]


def test_a_delegate_signs_until_the_uses_run_out(new_home, gpg_url, alice, new_user):
    hers, his, bob = new_home(), new_home(), new_user()
    key = hers.setup(gpg_url, alice.user, "--uid", UID)["sign"]
    alice.delegate(key["key_id"], bob.user, cks.Policy(uses=1))
    his.gpg("--import", data=hers.gpg("--export").stdout)
    assert his.setup(gpg_url, bob.user, "--sign-key", key["key_id"], "--uid", "Bob") == {
        "sign": key
    }
    assert hers.verifies(his.gpg("--sign", data=b"text").stdout)
    assert "Forbidden" in his.gpg("--sign", ok=False).stderr
    assert "your delegation has no uses left" in his.gpg("--card-status").stdout.decode()


def test_a_groups_keys_sign_decrypt_and_log_in(home, gpg_url, alice, new_user):
    needs(shutil.which("ssh-add"), "ssh-add")
    bob, group = new_user(), f"team of {alice.user}"
    alice.create_group(group)
    alice.add_members(group, bob.user)
    options = [
        f"--{slot}-key={alice.gen_key(group=group).key_id}" for slot in ("sign", "decrypt", "auth")
    ]
    home.setup(gpg_url, bob.user, "--uid", UID, *options)
    assert home.verifies(home.gpg("--sign", data=b"text").stdout)
    assert home.gpg("--decrypt", data=home.encrypt(b"secret")).stdout == b"secret"
    agent = home.socket("agent-ssh-socket")
    public = home.path / "ssh.pub"
    public.write_bytes(home.run("ssh-add", "-L", SSH_AUTH_SOCK=agent).stdout)
    home.run("ssh-add", "-T", public, SSH_AUTH_SOCK=agent)
    assert options[2].endswith(alice.audit(group=group, last=1)[0].key_id)


def test_a_folder_is_free_between_operations_and_two_gpgs_can_run(home, tmp_path):
    folder = tmp_path / "my store"
    with cks.Store.create(folder, tmp_path / "my anchor") as store:
        store.create_user("alice", PASSWORD, "reset")
    home.setup(folder, "alice", "--uid", UID)
    with home.busy():
        assert home.gpg("--decrypt", data=home.encrypt(b"secret")).stdout == b"secret"
    assert not is_held(tmp_path / "my anchor" / LOCK)


def test_a_wrong_password_and_then_the_back_off(home, gpg_url, new_user):
    user = new_user(backoff=3600).user
    home.setup(gpg_url, user, "--uid", UID)
    assert "Bad PIN" in home.gpg("--sign", password="not this one", ok=False).stderr
    assert "wrong password; the next try is in 3,600 s" in home.last_error()
    assert "Try again later" in home.gpg("--sign", ok=False).stderr
    assert "the last try was wrong; wait" in home.last_error()
    assert "not this one" not in (home.folder / "errors.log").read_text()


def test_the_second_factor_is_asked_for_once(home, gpg_url, alice):
    secret = bytes(range(20))
    codes = TOTP(secret, 6, SHA1(), 30)
    home.setup(gpg_url, alice.user, "--uid", UID, "--remember", "0 s")
    alice.enable_second_factor(secret, codes.generate(time.time()).decode())
    prompts = home.use_pinentry(PASSWORD, codes.generate(time.time() + 30).decode(), PASSWORD)
    for _ in range(2):
        assert home.verifies(home.run("gpg", "--sign", data=b"text").stdout)
    asked = re.findall("Enter the (.*?) of", prompts.read_text())
    assert asked == ["password", "one-time code", "password"]


def test_a_store_that_is_down_or_is_another_gets_no_password(home, tmp_path):
    for name in "ab":
        cks.Store.create(tmp_path / name, tmp_path / f"anchor-{name}").close()
    prompts = home.use_pinentry(PASSWORD)
    with cks.serve(tmp_path / "a") as url:
        with cks.Store(url) as store:
            store.create_user("alice", PASSWORD, "reset")
        home.setup(url, "alice", "--uid", UID)
    assert "Service is not running" in home.run("gpg", "--sign", ok=False).stderr
    assert url in home.last_error()
    with cks.serve(tmp_path / "b", port=int(url.rpartition(":")[2])):
        assert "Not trusted" in home.run("gpg", "--sign", ok=False).stderr
        assert "this is another store" in home.last_error()
        with pytest.raises(cks.BadQuote):
            home.setup(url, "alice")
    assert not prompts.exists()


def _text(home, command):
    return home.gpg("--with-colons", command).stdout.decode()
