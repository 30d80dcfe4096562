import base64
import json
import os
import shutil
import subprocess
import time

import pytest
from typer.testing import CliRunner

from pinfold.cli.tree import build
from pinfold.errors import InputError, Refused
from support import needs, pinfold
from support.cks import SECRET, code_at


def openssl(line):
    needs(shutil.which("openssl"), "openssl")
    return subprocess.run(["openssl", *line.split()], capture_output=True, check=True).stdout


def cks(line, *secrets):
    """In this process, which is quicker. Gives standard output."""
    typed = "".join(f"{each}\n" for each in secrets)
    return (
        CliRunner()
        .invoke(build(["cks"]), ["cks", *line.split()], typed, catch_exceptions=False)
        .stdout
    )


def alice(line, *more):
    command, _, rest = line.partition(" ")
    return cks(f"{command} store {rest} --user alice", "pw", *more)


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch, each_password_stretched_once):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("a text")
    cks("init store --anchor-dir anchor")
    alice("create-user", "reset")


@pytest.mark.parametrize("kind", ["p256", "rsa3072"])
def test_openssl_accepts_a_signature(tmp_path, kind):
    key = json.loads(alice(f"gen-key --type {kind} --json"))
    (tmp_path / "public.pem").write_text(key["public_key_pem"])
    alice(f"sign file --key {key['key_id']} --out sig")
    assert openssl("dgst -sha256 -verify public.pem -signature sig file") == b"Verified OK\n"
    with pytest.raises(InputError, match="--force"):
        alice(f"sign file --key {key['key_id']} --out sig")


def test_force_replaces_only_a_plain_file_of_ones_own(tmp_path):
    os.mkfifo("pipe")
    os.symlink("elsewhere", "link")
    for out in ("pipe", "link", "-", "store/cks.json", next((tmp_path / "anchor").glob("*.hsm"))):
        with pytest.raises(InputError, match=r"name a plain file|part of one of the inputs"):
            alice(f"sign file --key any --out {out} --force")


def test_openssl_keys_are_imported_and_decrypt(tmp_path):
    for name in ("own", "other"):
        openssl(f"ecparam -name prime256v1 -genkey -out {name}.pem")
    alice("import-key own.pem --label mine")
    assert alice("public-key --key mine").encode() == openssl("pkey -in own.pem -pubout")
    openssl("pkey -in other.pem -pubout -out other.pub")
    alice("decrypt other.pub --key mine --out shared")
    wanted = openssl("pkeyutl -derive -inkey own.pem -peerkey other.pub")
    assert (tmp_path / "shared").read_bytes() == wanted


def test_exit_statuses_and_one_line_errors():
    for line, typed, status, said in [
        ("keys store --user alice", "", 2, "the password is empty"),
        ("keys nowhere --user alice", "pw", 2, "is not a key store"),
        ("gen-key store --user alice --expires 2001-01-01", "pw", 2, "has passed"),
        ("keys store --user alice", "hunter2", 1, "unknown user or wrong password"),
    ]:
        done = pinfold("cks", *line.split(), pin=typed)
        assert (done.returncode, done.stderr.count("\n"), done.stdout) == (status, 1, "")
        assert said in done.stderr
        assert "hunter2" not in done.stderr


def test_sharing_and_the_log():
    cks("create-user store --user <b>ob", "pw2", "reset")
    key = alice("gen-key --label work").strip()
    alice("set-policy --key work --allow sign --expires 2days")
    alice("delegate --key work --to <b>ob --uses 1")
    assert "to <b>ob  uses 1" in alice("keys")
    cks(f"sign store file --user <b>ob --key {key} --out sig", "pw2")
    alice("undelegate --key work --from <b>ob")
    alice("rename-key --key work --label old")
    alice("delete-key --key old --yes")
    assert "pksign" in alice(f"audit --key {key} --since 1h --last 4").splitlines()[1]
    alice("create-group team")
    alice("add-members team <b>ob --uses 3")
    assert "<b>ob: member, uses 3" in alice("status")
    alice("remove-members team <b>ob")
    assert list(json.loads(alice("status --json"))["groups"][0]["members"]) == ["alice"]


def test_passwords_and_codes():
    alice("add-password phone", "pw2")
    cks("remove-password store main --user alice", "pw2")
    typed = "pw2", base64.b32encode(SECRET).decode().lower(), code_at(time.time())
    cks("second-factor store --user alice --own-secret", *typed)
    found = json.loads(cks("status store --user alice --json", "pw2", code_at(time.time() + 30)))
    assert (found["passwords"], found["second_factor"]) == (["phone"], True)
    cks("reset-password store --user alice", "reset", "pw")
    assert not json.loads(alice("status --json"))["second_factor"]


def test_locks_and_migration():
    fingerprint = json.loads(cks("identity store --json"))["fingerprint"]
    alice("gen-key --label locked")
    alice("gen-key --label free")
    with pytest.raises(InputError, match="--yes"):
        alice("lock --key locked --until 1h")
    alice("lock --key locked --until 1h --yes")
    alice("prove-lock --key locked --challenge today --out proof")
    proved = cks(f"verify-lock proof --challenge today --fingerprint {fingerprint}")
    assert proved == alice("public-key --key locked")
    other = json.loads(cks("init new --anchor-dir new-anchor --json"))["fingerprint"]
    cks("create-user new --user alice", "pw2", "reset")
    with pytest.raises(Refused, match="another store"):
        alice(f"migrate --to new --to-fingerprint {fingerprint}", "reset", "pw2")
    alice(f"migrate --to new --to-fingerprint {other}", "reset", "pw2")
    assert "free" in cks("keys new --user alice", "pw2")
