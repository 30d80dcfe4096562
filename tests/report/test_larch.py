"""`pinfold reproduce larch` and Larch's benchmarks, with too few runs to say anything of speed."""

import json

import pytest

from pinfold import reproduce
from pinfold.bench import larch as benchmarks
from pinfold.engines.fast import FastEngine
from pinfold.larch.testbed import Exchange
from pinfold.models.logins import Cost, Network
from pinfold.report.files import write_report
from pinfold_experiments.larch import PAPER, measured
from support.figures import (
    COMMITTED,
    check_data_is_current,
    check_picture_is_current,
    inputs_read,
    rows_of,
)

pytestmark = pytest.mark.slow

ITEMS = {item.name: item for item in PAPER.items}
QUICK = {"runs": 1, "logins": 25}


@pytest.fixture(scope="module", autouse=True)
def _two_sizes_of_totp():
    """Also puts back the engine's counts, which measuring raises for the whole process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measured, "TOTP_SITES", (20, 100))
        for count in ("_batched_keys", "_summed_terms"):
            patch.setattr(FastEngine, count, getattr(FastEngine, count))
        yield


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report(["larch"], out, QUICK, style="paper", full=False)
    return out


@pytest.fixture
def claims(report):
    return json.loads((report / "claims.json").read_text())


def test_every_row_has_a_kind_and_every_difference_a_reason(report, claims):
    for name in ITEMS:
        kinds = {row["kind"] for row in rows_of(report / f"larch/{name}.csv")}
        assert {"measured"} <= kinds <= {"published", "modelled", "measured"}
        assert (COMMITTED / f"larch/{name}.svg").exists()
    assert {claim["item"] for claim in claims} == set(ITEMS)
    assert len({claim["what"] for claim in claims}) == len(claims)
    assert all(claim["note"] for claim in claims if claim["verdict"] != "agrees")


@pytest.mark.parametrize("name", ["fig5", "fig10"])
def test_the_committed_files_without_times_are_current(report, name):
    check_data_is_current(report, "larch", name)
    check_picture_is_current(report, "larch", name)


@pytest.mark.parametrize(
    ("what", "value", "verdict"),
    [
        ("FIDO2, 8 cores: sending the published 1.73 MiB fits in its latency", 145.1, "differs"),
        ("TOTP, 20 sites: sending the published 65 MiB fits in its latency", 5453, "differs"),
        ("Storage for 10,000 presignatures, in our store", 1.835, "agrees"),
        ("A FIDO2 login, as one view for each repetition", 1.279, "agrees"),
        ("TOTP: core hours, from the printed rate", 3805, "agrees"),
        ("TOTP: lowest cost of the printed egress", 17_969, "agrees"),
        ("As printed: signatures that verify", 0, "differs"),
        ("As printed: signatures that pass the MAC check", 0, "differs"),
        ("With one party adding de: signatures that verify", 100, "agrees"),
        ("With one party adding de: signatures that pass the MAC check", 100, "agrees"),
        ("Triples with (f, g, h) = alpha (a, b, c) that also have fg = h", 0, "differs"),
        ("A client that knows f(R) shifts e: no unrecorded signature", 0, "differs"),
    ],
)
def test_the_main_findings(claims, what, value, verdict):
    (claim,) = [claim for claim in claims if claim["what"] == what]
    assert (claim["reproduced"], claim["verdict"]) == (pytest.approx(value, rel=1e-3), verdict)


@pytest.mark.parametrize("name", ITEMS)
def test_an_item_lists_exactly_the_inputs_that_it_reads(name):
    assert inputs_read(ITEMS[name], PAPER.inputs(**QUICK)) == set(ITEMS[name].inputs)


def test_no_latency_is_given_for_cores_that_were_not_used(claims):
    not_run = [claim["what"] for claim in claims if claim["verdict"] == "not-run"]
    assert not_run == ["FIDO2, 4 cores: latency", "FIDO2, 8 cores: latency"]


def test_the_real_store_meets_its_line_once_a_chunk_is_spent(report):
    rows = rows_of(report / "larch/fig4.csv")
    kib = {(r["series"], int(r["logins"])): float(r["stored_kib"]) for r in rows if r["stored_kib"]}
    assert kib["our store", 25] == pytest.approx(kib["our sizes", 25], abs=0.02)
    assert kib["our store", 25] < kib["our store", 0] < kib["our store", 24]


def test_the_network_adds_each_round_trip_and_the_bytes_both_ways():
    cost = Cost(9, (Exchange(0, "Hello", 1000, 1500, 1), Exchange(0, "Sign", 10_000, 0, 2)))
    assert Network(round_trip_ms=20, mbit_per_s=1).seconds(cost) == pytest.approx(0.04 + 0.1)
    assert (cost.egress, cost.log_seconds) == (1500, 3)


def test_another_network_moves_the_model_and_not_the_measurements():
    def times(**inputs):
        rows = reproduce("larch/table6", runs=1, **inputs).data
        ours = (row for row in rows if row["method"] == "FIDO2" and row["kind"] != "published")
        return {row["what"]: row["value"] for row in ours}

    near, far = times(), times(round_trip_ms=120)
    assert far["Total computation"] == near["Total computation"]
    assert far["Total time"] - near["Total time"] == pytest.approx(0.1 * near["Total round trips"])


def test_no_login_takes_more_bytes_than_the_papers():
    figures = list(benchmarks.warm(1, benchmarks.Sizes(presignatures=10)))
    assert [figure.met for figure in figures if "traffic" in figure.what] == [True] * 4
