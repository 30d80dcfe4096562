"""`pinfold reproduce cks` and its benchmarks, too small to say anything of speed."""

import json
import mmap
import os
import sys

import pytest
from msgspec.structs import replace

from pinfold import reproduce
from pinfold.bench import cks as benchmarks
from pinfold.cks.enclave import authentication, batch, clock, rights
from pinfold.errors import PinfoldError
from pinfold.models.key_store import throughput as rates
from pinfold.models.key_store.crowd import http_rate
from pinfold.models.key_store.load import decrypting, loaded, signing
from pinfold.models.process_memory import peak_bytes, resident_bytes
from pinfold.report.files import write_report
from pinfold_experiments.cks import PAPER, latency, memory, table2, throughput, trials
from support.devices import needs_backend
from support.figures import (
    COMMITTED,
    check_data_is_current,
    check_picture_is_current,
    inputs_read,
    rows_of,
)

pytestmark = pytest.mark.slow

ITEMS = {item.name: item for item in PAPER.items}
QUICK = {"runs": 1, "operations": 20, "users": 100}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture(scope="module", autouse=True)
def _few_users_and_small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(latency, "_SIGNATURES", 2)
        patch.setattr(throughput, "USERS", 10)
        patch.setattr(rates, "BATCHES", (1, 8))
        yield


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report(["cks"], out, QUICK, style="paper", full=False)
    return out


@pytest.fixture
def claims(report):
    return {claim["what"]: claim for claim in json.loads((report / "claims.json").read_text())}


def test_every_row_has_a_kind_and_every_difference_a_reason(report, claims):
    for name in ITEMS:
        kinds = {row["kind"] for row in rows_of(report / f"cks/{name}.csv")}
        assert {"published"} < kinds <= {"published", "modelled", "measured"}
        assert (COMMITTED / f"cks/{name}.svg").exists()
    assert {claim["item"] for claim in claims.values()} == set(ITEMS)
    assert all(claim["note"] for claim in claims.values() if claim["verdict"] != "agrees")


def test_the_committed_table_is_current(report):
    check_data_is_current(report, "cks", "table2")
    check_picture_is_current(report, "cks", "table2")


@pytest.mark.parametrize(
    ("what", "value", "verdict"),
    [
        ("10,000 signatures in 1,667 ms, as a rate", 5999, "agrees"),
        ("A user's record, with an RSA-3072 key", 563, "differs"),
        ("The paper's speed-up over a smart card, with the network", 19.72, "agrees"),
        ("GnuPG, with a smart card", None, "not-run"),
        ("A phone, with the store", None, "not-run"),
        ("Secure environment", 0, "differs"),
        ("Resist offline guessing", 0.5, "differs"),
        ("Resist online guessing", 0.5, "differs"),
    ],
)
def test_the_main_findings(claims, what, value, verdict):
    found = claims[what]["reproduced"], claims[what]["verdict"]
    assert found == (value and pytest.approx(value, rel=1e-3), verdict)


@pytest.mark.parametrize("name", ITEMS)
def test_an_item_lists_exactly_the_inputs_that_it_reads(name):
    assert inputs_read(ITEMS[name], PAPER.inputs(**QUICK)) == set(ITEMS[name].inputs)


@pytest.mark.parametrize(
    ("what", "part", "name", "broken"),
    [
        ("Use-bounded delegation", rights, "spend", lambda _: None),
        ("Time-bounded delegation", clock.Time, "doubt", lambda *_: ""),
        ("Auditability", batch.Batch, "note", lambda *_: None),
        ("Resist online guessing", authentication, "_MAX_DOUBLINGS", 0),
        ("Recovery", authentication, "compare_digest", lambda *_: True),
    ],
)
def test_a_broken_store_fails_the_trial(monkeypatch, what, part, name, broken):
    trial = next(iter(table2.TRIALS[what].values()))
    assert trial(trials.Scene(0))
    monkeypatch.setattr(part, name, broken)
    assert not trial(trials.Scene(0))


def test_a_disk_that_shows_a_key_fails_the_trial():
    scene = trials.Scene(0)
    scene.machine.disk.write({"stray": trials.pkcs8(scene.private)})
    assert not trials.seals_the_disk(scene)


@on_linux
def test_memory_is_judged_only_if_all_the_users_were_made(claims, monkeypatch):
    extended = claims["100,000 users, with P-256 keys"]
    assert (extended["kind"], extended["verdict"]) == ("modelled", "not-comparable")
    monkeypatch.setattr(memory, "USERS", 77)
    (made,) = [c for c in reproduce("cks/memory", users=100).claims if "users, with P" in c.what]
    assert (made.kind, made.verdict) == ("measured", "agrees")


def test_what_this_machine_cannot_measure_is_not_run(monkeypatch):
    monkeypatch.setattr(memory, "resident_bytes", lambda _: None)
    monkeypatch.setattr(latency, "_measured", lambda _: {latency.LOCAL: [0.002]})
    assert reproduce("cks/memory").claims[-1].verdict == "not-run"
    assert reproduce("cks/latency").claims[0].verdict == "not-run"


def test_another_network_moves_the_model_and_not_the_measurements():
    near, far = (
        {row["what"]: row["ms"] for row in reproduce("cks/latency", runs=1, round_trip_ms=ms).data}
        for ms in (50, 150)
    )
    moved = {what: round(far[what] - near[what]) for what in near if far[what] != near[what]}
    assert moved == {latency.REMOTE: 100, latency.FIRST: 200}


@pytest.mark.parametrize("work", [signing, decrypting])
def test_a_refusal_or_an_answer_by_another_key_is_not_counted(work):
    with loaded(2) as load:
        alice, bob = load.users
        assert len(load.times(5, 2, work)) == 3
        misnamed = replace(bob.key, key_id=alice.key.key_id)
        for wrong in (alice._replace(key=bob.key), alice._replace(key=misnamed)):
            load.users = [wrong]
            with pytest.raises(PinfoldError, match="wrong reply"):
                load.times(1, 1, work)


@on_linux
def test_a_process_that_frees_its_memory_keeps_its_peak():
    before = resident_bytes(os.getpid())
    with mmap.mmap(-1, 50_000_000) as held:  # fresh pages, where malloc might reuse resident ones
        held[:: mmap.PAGESIZE] = b"x" * len(range(0, len(held), mmap.PAGESIZE))
        assert resident_bytes(os.getpid()) - before == pytest.approx(len(held), rel=0.1)
    assert peak_bytes(os.getpid()) - resident_bytes(os.getpid()) > 45_000_000


def test_the_target_is_on_the_ratio_to_the_bare_loop():
    figures = {figure.what: figure for figure in benchmarks.signatures(10, 20, 1)}
    bare = figures["baseline: a bare loop of ECDH and signing"].value
    for who in ("one user and key", "10 users and keys"):
        share = figures[f"{who}: of the baseline"]
        assert (share.value, share.target) == (figures[who].value / bare, "at least 0.5")


@on_linux
def test_a_small_store_is_within_the_memory_of_a_large_one():
    figures = list(benchmarks.many_users((2, 20), alone=5, batched=20))
    sizes = [figure for figure in figures if figure.unit == "MB" and figure.target]
    assert [figure.met and figure.value > 10 for figure in sizes] == [True] * 4


def test_signatures_come_back_right_over_http():
    assert http_rate(users=5, operations=30, connections=4) > 0


def test_signatures_come_back_right_on_swtpm():
    needs_backend("swtpm")
    assert sum("swtpm" in figure.what for figure in benchmarks.on_swtpm(2, 5, 1)) == 3
