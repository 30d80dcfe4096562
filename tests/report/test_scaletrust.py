"""`pinfold reproduce scaletrust` and its benchmarks, with too few runs to say anything of speed."""

import json
from collections import Counter

import pytest

from pinfold import reproduce
from pinfold.bench import scaletrust as benchmarks
from pinfold.common import extras
from pinfold.errors import InputError
from pinfold.hardware import softhsm
from pinfold.models.key_service import PLAIN, SCALETRUST, STRAWMAN, load
from pinfold.report.files import write_report
from pinfold.scaletrust import folder
from pinfold_experiments.scaletrust import PAPER, applications, measured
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
QUICK = {"requests": 4, "vhsms": 1}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    needs_backend("pkcs11")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measured, "CLIENTS", (1, 2))
        for module in (measured, applications):
            patch.setattr(module, "SATURATION", 2)
        out = tmp_path_factory.mktemp("report")
        write_report(["scaletrust"], out, QUICK | {"pairs": 1}, style="paper", full=False)
        yield out


@pytest.fixture
def claims(report):
    return json.loads((report / "claims.json").read_text())


@pytest.fixture
def no_softhsm(monkeypatch):
    monkeypatch.setattr(softhsm, "find_module", lambda: None)


def test_every_claim_is_run_and_every_difference_has_a_reason(report, claims):
    for name in ITEMS:
        kinds = {row["kind"] for row in rows_of(report / f"scaletrust/{name}.csv")}
        assert kinds == {"published", "modelled" if name in ("fig7", "fig8") else "measured"}
        assert (COMMITTED / f"scaletrust/{name}.svg").exists()
    assert {claim["item"] for claim in claims} == set(ITEMS)
    assert len({claim["what"] for claim in claims}) == len(claims)
    assert "not-run" not in {claim["verdict"] for claim in claims}
    assert all(claim["note"] for claim in claims if claim["verdict"] != "agrees")


@pytest.mark.parametrize("name", ["table4", "table5", "fig7", "fig8"])
def test_the_committed_files_without_times_are_current(report, name):
    check_data_is_current(report, "scaletrust", name)
    check_picture_is_current(report, "scaletrust", name)


@pytest.mark.parametrize(
    ("what", "value", "verdict"),
    [
        ("Of those, the same as printed", 2, "agrees"),
        ("Thefts that are detected", 1, "agrees"),
        ("Of 4 attacks that change a command's data, those unnoticed", 4, "differs"),
        ("ScaleTrust: master key signing, all", 8, "differs"),
        ("ScaleTrust: key provisioning, all", 11, "agrees"),
        ("ScaleTrust: key provisioning, E", 5, "differs"),
        ("ScaleTrust, first use: key encryption at rest, all", 12, "differs"),
        ("100 signatures in a batch: commands, over the plain service's", 1.07, "agrees"),
        ("Encrypted EC key", 80, "agrees"),
        ("Fewer AES keys, with one tenant", 3.29, "agrees"),
        ("Tenants below which more EC keys fit", 3667, "agrees"),
        ("RSA keys in one HSM", 24_892, "agrees"),
        ("The same, with a tenant for each", 22_856, "differs"),
        ("ScaleTrust: their price", 180_000, "agrees"),
    ],
)
def test_the_main_findings(claims, what, value, verdict):
    (claim,) = [claim for claim in claims if claim["what"] == what]
    assert (claim["reproduced"], claim["verdict"]) == (pytest.approx(value, rel=1e-3), verdict)


def test_two_requests_share_their_audits_except_in_the_strawman(report):
    rows = rows_of(report / "scaletrust/fig11.csv")
    found = Counter((row["system"], row["activity"]) for row in rows)
    assert found[STRAWMAN, "Signature"] == found[SCALETRUST, "Signature"] == 2
    assert found[STRAWMAN, "Log's verification"] == 2 * found[SCALETRUST, "Log's verification"] > 0


@pytest.mark.usefixtures("no_softhsm")
def test_without_softhsm_the_formulas_still_run():
    for claim in (each for name in ITEMS for each in reproduce(f"scaletrust/{name}").claims):
        is_skipped = claim.verdict == "not-run" and "apt install softhsm2" in claim.note
        assert is_skipped == (claim.kind == "measured")
    with pytest.raises(InputError, match="apt install softhsm2"):
        next(benchmarks.commands())


@pytest.mark.usefixtures("report")
def test_without_pyjwt_only_the_tokens_are_left_out(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None if module == "jwt" else module)
    left_out = [c for c in reproduce("scaletrust/fig5", **QUICK).claims if c.verdict == "not-run"]
    assert [(c.what[:3], "pinfold[apps]" in c.note) for c in left_out] == [("JWT", True)] * 2


@pytest.mark.usefixtures("report")
@pytest.mark.parametrize("name", ["fig5", "fig6", "fig7", "fig8"])
def test_an_item_lists_exactly_the_inputs_that_it_reads(name):
    assert inputs_read(ITEMS[name], PAPER.inputs(**QUICK)) == set(ITEMS[name].inputs)


def test_another_price_is_no_test_of_the_paper():
    claims = {claim.what: claim for claim in reproduce("scaletrust/fig8", hsm_usd=1000).claims}
    price = claims["ScaleTrust: their price"]
    assert (price.reproduced, price.verdict) == (5000, "not-comparable")
    assert claims["ScaleTrust: HSMs"].verdict == "agrees"


def test_a_short_run_has_its_share_of_restores():
    """Four clients make 25 signatures each, which is one batch's worth."""
    needs_backend("pkcs11")
    with load.bed(tenants=1) as bed:
        runs = bed.compare(load.JWT, 4, 100, 1, [SCALETRUST])[SCALETRUST]
        pads = Counter(e.function for e in folder.log_entries(bed.place / "service"))
    assert [len(run.latencies) for run in runs] == [100]
    kek, warm_ups, timed = 1, 4, 1
    assert pads["GENERATE_KEY"] == kek + warm_ups + timed


def test_the_benchmark_of_tenants_times_each_stage_beside_its_baseline():
    needs_backend("pkcs11")
    figures = {figure.what: figure for figure in benchmarks.tenants(few=1, many=3, repeats=1)}
    stages = [what.removesuffix(": growth") for what, each in figures.items() if each.target]
    assert len(stages) == 3
    for stage in stages:
        many, few = figures[f"{stage}, among 3"], figures[f"baseline: {stage}, among 1"]
        assert figures[f"{stage}: growth"].value == pytest.approx(many.value / few.value)


def test_signing_is_judged_run_by_run():
    *_, slower = benchmarks._compared(
        "", {PLAIN: [100.0, 200.0, 50.0], SCALETRUST: [80.0, 170.0, 49.0]}
    )
    assert (slower.value, slower.met) == (pytest.approx(15), False)
