"""What SafetyPin's HSM leaves to a TPM or a token: two of its keys, and quotes."""

import hashlib
import json
import socket
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from pinfold.errors import DeviceFailed, DeviceUnavailable, InputError, Refused
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.quote import Quote, verify
from pinfold.hardware.registry import find_backend
from pinfold.safetypin import Deployment
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.hsm.resident import RESIDENT
from pinfold.safetypin.hsm.state import RECORD, STATE
from pinfold.safetypin.quotes import QuotingHsm
from support import pinfold, tiny
from support.devices import anchor_of, needs_backend, resident_keys

pytestmark = pytest.mark.filterwarnings(
    "ignore::pinfold.safetypin.WeakParameters", "ignore::pinfold.safetypin.RosterChurn"
)


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("contents")


def _create(name, others="", **changes):
    needs_backend(name)
    parameters = tiny(hsms=4, cluster=3, quorum=3, **changes)
    return Deployment.create("fleet", parameters, backend=name + others)


@contextmanager
def _first_anchor(name):
    with closing(find_backend(name)(Path("fleet/hsms"))) as backend:
        yield anchor_of(backend)


def _rostered_keys():
    member = Folder(Path("fleet")).load()[1].members[0]
    return {member.encryption_key, member.signing_key}


@pytest.mark.parametrize("name", ["swtpm", "pkcs11"])
def test_the_rosters_keys_are_the_anchors_and_in_no_record(name):
    fleet = _create(name, lazy=True, threshold=3)
    fleet.backup("file", user="alice", pin="0123")
    fleet.recover("out", user="alice", pin="0123")
    assert Path("out").read_text() == "contents"
    with _first_anchor(name) as anchor:
        secrets = STATE.load(anchor.read(RECORD)).secrets
        assert (secrets.encryption, secrets.signing) == (RESIDENT, RESIDENT)
        assert resident_keys(anchor) == _rostered_keys()


@pytest.mark.filterwarnings("ignore::pinfold.errors.DeviceFailed")
@pytest.mark.parametrize("carried_out", [False, True])
@pytest.mark.parametrize("name", ["swtpm", "pkcs11"])
def test_leaving_ends_the_keys_though_the_power_fails(name, carried_out, monkeypatch):
    fleet = _create(name, ":1,sim")
    with _first_anchor(name) as anchor:
        kind, erase_keys = type(anchor), type(anchor).erase_keys

    def cut_short(anchor):
        if carried_out:
            erase_keys(anchor)
        raise DeviceUnavailable("the power failed")

    with monkeypatch.context() as patch:
        patch.setattr(kind, "erase_keys", cut_short)
        fleet.leave([0])
    with _first_anchor(name) as anchor:
        assert (resident_keys(anchor) == _rostered_keys()) != carried_out
    fleet.status()
    with _first_anchor(name) as anchor:
        assert STATE.load(anchor.read(RECORD)) is None
        assert resident_keys(anchor).isdisjoint(_rostered_keys())


def test_each_tpm_that_answers_quotes_its_log_head():
    fleet = _create("swtpm", ":2,sim")
    fleet.join(backend="swtpm")
    fleet.backup("file", user="alice", pin="0123")
    fleet.recover("out", user="alice", pin="0123")
    log = fleet.audit()
    done = pinfold("safetypin", "status", "fleet", "--quotes", "--json")
    quoted = [
        (each["hsm"], each["epoch"], each["digest"], each["current"])
        for each in json.loads(done.stdout)["quotes"]
    ]
    assert quoted == [(hsm, log.epochs, log.digest, True) for hsm in (0, 1, 4)]
    assert log.digest[:16] in pinfold("safetypin", "status", "fleet", "--quotes").stdout
    Path("fleet/hsms/0001.swtpm").rename("away")
    with pytest.warns(DeviceFailed, match="HSM 1"):
        assert [each.hsm for each in fleet.quotes()] == [0, 4]


def test_the_json_alone_ties_a_quote_to_its_epoch_and_digest():
    _create("swtpm", ":1,sim").join()
    done = pinfold("safetypin", "status", "fleet", "--quotes", "--json")
    (given,) = json.loads(done.stdout)["quotes"]
    names = ("head", "nonce", "attestation_key", "statement", "signature")
    head, nonce, key, statement, signature = (bytes.fromhex(given[name]) for name in names)
    parts = b"".join(len(part).to_bytes(4) + part for part in (head, nonce))
    quoted = hashlib.sha256(b"pinfold/log/quote\0" + parts).digest()
    assert verify(key, quoted, Quote(statement, signature)).hex() == given["boot_digest"]
    epoch, _, digest, _, _ = msgpack.decode(head)
    assert (epoch, digest.hex()) == (given["epoch"], given["digest"])
    assert epoch == 1


def test_a_false_quote_is_refused(monkeypatch):
    fleet, quote = _create("swtpm", ":2,sim"), QuotingHsm.quote

    def of_another_head(hsm, nonce):
        head, given = quote(hsm, nonce)
        return replace(head, epoch=9), given

    for lie in (of_another_head, lambda hsm, _: quote(hsm, bytes(32))):
        with monkeypatch.context() as patch:
            patch.setattr(QuotingHsm, "quote", lie)
            with pytest.raises(Refused, match="HSM 0: the quote answers another nonce"):
                fleet.quotes()
    with closing(SqliteStore(Folder(Path("fleet")).database)) as store:
        store.write({"attestation/1": store.get("attestation/0")})
    with pytest.raises(Refused, match="HSM 1: the authority has not certified"):
        fleet.quotes()


def test_quotes_need_a_tpm_and_a_folder():
    with pytest.raises(InputError, match="no HSM of this fleet gives quotes"):
        _create("pkcs11", ":1,sim").quotes()
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        done = pinfold("safetypin", "status", url, "--quotes")
    assert (done.returncode, "not a URL" in done.stderr) == (2, True)
