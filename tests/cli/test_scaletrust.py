import json
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from pinfold import scaletrust
from pinfold.cli.tree import build
from pinfold.errors import InputError, Refused
from support import flip, needs, pinfold
from support.devices import needs_backend


def run(line):
    return (
        CliRunner()
        .invoke(build(["scaletrust"]), ["scaletrust", *line.split()], catch_exceptions=False)
        .stdout
    )


def alice(line):
    command, _, rest = line.partition(" ")
    return run(f"{command} service {rest} --tenant alice")


@pytest.fixture(autouse=True)
def service(tmp_path, monkeypatch):
    needs_backend("pkcs11")
    monkeypatch.chdir(tmp_path)
    Path("file").write_bytes(b"thirteen byte")
    run("init service")
    alice("create-vhsm")
    alice("gen-key --name k --type aes")
    alice("encrypt file --name k --out sealed")


def test_each_operation():
    needs(shutil.which("openssl"), "openssl")
    with scaletrust.serve("service"):  # which spares each command a start
        alice("wrap --name k --key k --out wrapped")
        alice("unwrap wrapped --name k --key copy")
        alice("decrypt sealed --name copy --out opened")
        assert Path("opened").read_bytes() == b"thirteen byte"
        alice("data-key --name k --out data-key")
        assert json.loads(alice("decrypt data-key --name k --out key --json"))["bytes"] == 32
        alice("gen-key --name signer --type rsa2048")
        alice("sign file --name signer --out sig")
        Path("public").write_text(alice("public-key --name signer"))
        subprocess.run(
            ["openssl", *["dgst", "-sha256", "-verify", "public", "-signature", "sig", "file"]],
            check=True,
        )
        alice("verify file --name signer --signature sig")
        with pytest.raises(Refused, match="not signer's on sealed"):
            alice("verify sealed --name signer --signature sig")
        with pytest.raises(InputError, match="one of the inputs"):
            alice("encrypt file --name k --out alice --force")
        alice("delete-key --name copy --yes")
        assert [key["name"] for key in json.loads(alice("keys --json"))] == ["k", "signer"]
        assert json.loads(alice("audit --json")) == []
        assert "SIGN" in run("log service --last 200")
        assert json.loads(run("identity service --json"))["log_format"] == "digests"


def test_exit_statuses_and_one_line_errors():
    Path("long").write_bytes(bytes(513))
    Path("altered").write_bytes(flip(Path("sealed").read_bytes(), 40))
    for line, status, said in [
        ("encrypt service long --tenant alice", 2, "limit of 512 bytes"),
        ("decrypt service altered --tenant alice", 1, "has been altered"),
        ("decrypt service sealed --tenant lost", 2, "is missing"),
        ("decrypt nowhere sealed --tenant alice", 2, "not a ScaleTrust service"),
    ]:
        done = pinfold("scaletrust", *line.split(), "--name", "k", "--out", "out")
        assert (done.returncode, done.stderr.count("\n")) == (status, 1)
        assert said in done.stderr
    assert not Path("out").exists()
