"""The protocol's document and vectors, against the code and against a client that shares none."""

import json
import re
from base64 import b64decode
from contextlib import suppress
from typing import get_args

import msgspec
import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cks.wire import make_vectors
from cks.wire import outside_client as outside
from pinfold import cks
from pinfold.cks import errors
from pinfold.cks import messages as m
from support import ROOT, flip

DOCUMENT = (ROOT / "docs/cks-protocol.md").read_text("utf-8")
VECTORS = json.loads(make_vectors.FILE.read_text("ascii"))
EXCHANGES = VECTORS["conversation"]["exchanges"]


def or_none(function, *arguments):
    with suppress(outside.Rejected):
        return function(*arguments)
    return None


def tags(union):
    return {kind.__struct_config__.tag: kind for kind in get_args(union)}


def table_under(heading):
    """The names in each row's second cell, by the name in its first."""
    table = DOCUMENT.partition(f"## {heading}\n")[2].partition("|---|\n")[2].partition("\n\n")[0]
    rows = re.findall(r"(?m)^\| `(\w+)` \|(.*?)\|", table)
    return {name: re.findall(r"`(.*?)`", cell) for name, cell in rows}


def test_the_vectors_are_what_the_code_gives():
    is_current = make_vectors.text() == make_vectors.FILE.read_text("ascii")
    assert is_current, "if the change is meant, run: python tests/cks/wire/make_vectors.py"


def test_the_vectors_have_every_request_and_reply():
    replies = [json.loads(each["reply"]) for each in EXCHANGES]
    assert {json.loads(each["call"])["request"]["op"] for each in EXCHANGES} == {*tags(m.Request)}
    assert {reply["is"] for reply in replies} == {*tags(m.Reply)}
    assert [reply["error"] for reply in replies if "error" in reply] == [
        "UnknownKey", "Refused", "PolicyRefused", "CodeNeeded", "WrongPassword", "BackedOff",
    ]  # fmt: skip


@pytest.mark.parametrize(("heading", "union"), [("Requests", m.Request), ("Replies", m.Reply)])
def test_the_document_has_every_message_with_its_fields(heading, union):
    def spelt(field):
        if field.required or heading == "Replies":
            return field.name
        default = msgspec.json.encode(field.default).decode()
        shorter = {str(2**35): "2^35", msgspec.json.encode(cks.Policy()).decode(): "{}"}
        return f"{field.name}={shorter.get(default, default)}"

    fields = {tag: [*map(spelt, msgspec.structs.fields(kind))] for tag, kind in tags(union).items()}
    assert table_under(heading) == fields


def test_the_document_names_every_other_field_and_error():
    kinds = m.Call, m.Login, m.Group, m.Entry, cks.Policy
    names = [name for kind in kinds for name in kind.__struct_fields__]
    names += [name for name, kind in vars(errors).items() if isinstance(kind, type)]
    assert [name for name in names if not re.search(f'[`"]{name}[`"]', DOCUMENT)] == []


def test_an_outside_client_spells_and_stretches_as_the_vectors_do():
    for each in VECTORS["spellings"]:
        assert or_none(outside.spell_name, each["typed"]) == each["name"]
        assert or_none(outside.spell_password, each["typed"]) == each["password"]
    for each in VECTORS["stretching"]:
        assert outside.stretch(each["user"], each["password"]).hex() == each["stretched"]


def test_an_outside_client_takes_and_refuses_the_same_quotes():
    found = [
        or_none(outside.check, each["evidence"], VECTORS["measurement"])
        for each in VECTORS["quotes"]
    ]
    assert [each and each[0] for each in found] == [q["fingerprint"] for q in VECTORS["quotes"]]
    assert [*map(bool, found)] == [True] * 3 + [False] * 5


def test_an_outside_client_repeats_each_exchange():
    _, context, report = outside.check(VECTORS["conversation"]["evidence"], VECTORS["measurement"])
    assert context.hex() == VECTORS["conversation"]["context"]
    for each in EXCHANGES:
        own = ec.derive_private_key(int(each["ephemeral_key"], 16), outside.P256)
        shared, key, request = outside.seal(context, report, each["call"].encode(), own)
        assert (shared.hex(), key.hex()) == (each["shared"], each["key"])
        assert request.hex() == each["request"]
        reply = outside.open_response(key, bytes.fromhex(each["response"]))
        assert (len(reply) % 256, reply.rstrip(b" ").decode()) == (0, each["reply"])


def test_an_outside_client_uses_a_served_store(tmp_path):
    with cks.Store.create(tmp_path / "store", tmp_path / "anchor") as store:
        identity = store.identity()
    with cks.serve(tmp_path / "store") as url:
        client = outside.Client(url, identity.enclave, identity.fingerprint)
        login = {"user": "zo\u00eb", "password": outside.stretch("zo\u00eb", "pin \u0664")}
        assert client.ask(login, "create_user", reset_password=bytes(32)) == {"is": "done"}
        key = client.ask(login, "gen_key", type="p256", label="work", policy={"uses": 5})

        client.context = bytes(32)  # as if its quote were old
        signing = {"id": b"once", "key": "work", "digest": outside.sha256(b"hello")}
        signature = b64decode(client.ask(login, "pksign", **signing)["data"])
        public = serialization.load_pem_public_key(key["public_key_pem"].encode())
        public.verify(signature, b"hello", ec.ECDSA(hashes.SHA256()))
        assert client.ask(login, "pksign", **signing)["error"] == "Refused"
        assert client.ask(login, "describe", extra=1)["error"] == "InputError"

        client.ask(login, "lock", key="work", until=2**34)
        proof = b64decode(client.ask(login, "prove_lock", key="work", challenge="new")["data"])
        fingerprint, _, said = outside.check(proof, identity.enclave, "locked")
        assert (fingerprint, said["challenge"]) == (identity.fingerprint, "new")

        _, request = client.sealed(b"four", login, {"op": "describe"})
        assert client.post("call", request)[0] == 200
        for route, body, status, error in [
            ("call", request, 409, "Refused"),
            ("call", flip(request), 400, "InputError"),
            ("call", flip(request, 1), 503, "StaleQuote"),
            ("nothing", b"", 404, "InputError"),
        ]:
            answer = client.post(route, body)
            assert (answer[0], json.loads(answer[1])["error"]) == (status, error)

        with cks.Store(url, client_dir=tmp_path / "client") as store:
            assert store.account("zoe\u0308", "pin 4").key("work").policy.uses == 4
