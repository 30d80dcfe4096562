import json
import re
from dataclasses import replace

import matplotlib
import pytest
from matplotlib.figure import Figure

from pinfold import reproduce
from pinfold.common.numbers import read_number
from pinfold.errors import InputError
from pinfold.report.claims import Claim
from pinfold.report.files import write_report
from pinfold_experiments.safetypin import PAPER
from support import ROOT
from support.figures import check_data_is_current, check_picture_is_current, inputs_read, rows_of

ITEMS = {item.name: item for item in PAPER.items}
MODELLED = [name for name in ITEMS if name not in ("table2", "table7", "instructions")]
BEYOND = ("fig13-full", "burst", "age", "instructions")
COMMITTED = ROOT / "paper_figures/safetypin"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report(["safetypin"], out, {}, style="paper", full=False)
    return out


@pytest.fixture
def claims(report):
    return json.loads((report / "claims.json").read_text())


def test_every_item_has_its_four_files_and_says_what_kind_each_number_is(report):
    for name in ITEMS:
        for suffix, start in (("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")):
            assert (report / f"safetypin/{name}.{suffix}").read_bytes().startswith(start)
        kinds = {row["kind"] for row in rows_of(report / f"safetypin/{name}.csv")}
        ours = {"measured" if name in ("table2", "table7") else "modelled"}
        assert kinds == (ours if name in BEYOND else ours | {"published"})
        assert (COMMITTED / f"{name}.svg").exists()


@pytest.mark.parametrize("name", MODELLED)
def test_the_committed_data_is_current(report, name):
    check_data_is_current(report, "safetypin", name)


@pytest.mark.parametrize("name", MODELLED)
def test_the_committed_picture_is_current(report, name):
    check_picture_is_current(report, "safetypin", name)


def test_every_difference_has_a_reason(claims):
    fields = {"paper", "item", "what", "unit", "published", "reproduced", "kind", "verdict", "note"}
    assert all(fields <= claim.keys() for claim in claims)
    assert {claim["item"] for claim in claims} == set(ITEMS)
    assert len({(claim["item"], claim["what"]) for claim in claims}) == len(claims)
    assert all(claim["note"] for claim in claims if claim["verdict"] != "agrees")


@pytest.mark.parametrize(
    ("what", "value", "verdict"),
    [
        ("Recovery, paper's design", 1.0, "agrees"),
        ("SafeNet, 10 evil: cost", 320 * 18_468, "differs"),
        ("Security lost at n = 40, by the unconfirmed bound", 7.86, "differs"),
        ("All HSMs' public keys", 214_539, "differs"),
        ("SoloKey: fleet", 3037, "agrees"),
    ],
)
def test_the_main_findings(claims, what, value, verdict):
    (claim,) = [claim for claim in claims if claim["what"] == what]
    assert (claim["reproduced"], claim["verdict"]) == (pytest.approx(value, rel=0.01), verdict)


@pytest.mark.parametrize(
    ("name", "keys", "result", "within"),
    [
        ("fig13-full", ("model", "hsms"), "p99_s", {"rel": 0.08}),
        ("age", ("generations", "rotations", "age_h"), "recoverable", {"abs": 0.03}),
    ],
)
def test_simulated_points_lie_on_their_lines(report, name, keys, result, within):
    rows = rows_of(report / f"safetypin/{name}.csv")
    line = {tuple(map(row.get, keys)): row[result] for row in rows if row["method"] == "formula"}
    points = [row for row in rows if row["method"] == "simulation"]
    assert len(points) >= 4
    for row in points:
        expected = float(line[tuple(map(row.get, keys))])
        assert float(row[result]) == pytest.approx(expected, **within)


def test_the_page_is_self_contained(report, claims):
    page = (report / "index.html").read_text("utf-8")
    assert page.count("data:image/svg+xml") == len(ITEMS)
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert page.count('<td data-label="Verdict">') == len(claims)


@pytest.mark.parametrize("name", ITEMS)
def test_an_item_lists_exactly_the_inputs_that_it_reads(name):
    assert inputs_read(ITEMS[name], PAPER.inputs()) == set(ITEMS[name].inputs)


def test_a_changed_input_flows_through_and_is_not_held_against_the_paper():
    before, after = reproduce("safetypin/table14"), reproduce("safetypin/table14", cluster=60)
    old, new = ({claim.what: claim for claim in result.claims} for result in (before, after))
    assert new["SoloKey: fleet"].reproduced == pytest.approx(
        1.5 * old["SoloKey: fleet"].reproduced, abs=2
    )
    assert new["SafeNet A700: fleet"].reproduced == 60
    assert new["SoloKey: fleet"].verdict == "not-comparable"
    assert new["SafeNet, 50 evil: cost"].verdict == "agrees"


def test_the_python_call_gives_data_and_an_editable_figure():
    settings = dict(matplotlib.rcParams)
    data, figure = reproduce("safetypin/fig13", cluster=60, style="talk")
    assert dict(matplotlib.rcParams) == settings
    assert isinstance(figure, Figure)
    line = figure.axes[0].lines[0]
    assert list(line.get_ydata()) == [
        row["hsms"] for row in data if (row["method"], row["p99_limit"]) == ("closed form", "30 s")
    ]
    light = reproduce("safetypin/fig13", recoveries_per_year=1000).data
    assert {row["hsms"] for row in light if row["kind"] == "modelled"} == {40}


@pytest.mark.parametrize(
    ("item", "inputs", "complaint"),
    [
        ("safetypin", {}, "name one item"),
        ("safetypin/fig99", {}, "did you mean fig9"),
        ("fig12", {}, "safetypin/fig12"),
        ("safetypin/fig12", {"clutser": 60}, "did you mean cluster"),
        ("safetypin/fig12", {"cluster": 60.5}, "whole number"),
        ("safetypin/fig12", {"cluster": "nan"}, "whole number"),
        ("safetypin/fig13", {"threshold": 41}, "exceeds the cluster"),
        ("safetypin/fig12", {"epoch_seconds": 5}, "no time for recoveries"),
        ("safetypin/fig12", {"style": "poster"}, "unknown style"),
    ],
)
def test_bad_requests_are_named(item, inputs, complaint):
    with pytest.raises(InputError, match=complaint):
        reproduce(item, **inputs)


def test_an_input_that_has_no_effect_is_pointed_out():
    with pytest.warns(UserWarning, match="pins is not an input"):
        reproduce("safetypin/fig12", pins=1000)


def test_numbers_are_read_as_people_write_them():
    assert {read_number(text) for text in ("1e6", "1,000,000", " 10^6 ", "1_000_000", "2e6/2")} == {
        1e6
    }
    assert {read_number(text) for text in ("0,125", "1,5", "1/0", "9^999", "", "six", True)} == {
        None
    }


def test_a_verdict_follows_from_the_tolerance():
    claim = Claim("what", "s", 100, 101.9, "somewhere")
    assert claim.verdict == replace(claim, reproduced=104, precision=5).verdict == "agrees"
    assert (
        replace(claim, reproduced=97.9).verdict == replace(claim, at_most=True).verdict == "differs"
    )
    assert replace(claim, published=None).verdict == "not-comparable"
    assert replace(claim, reproduced=None).verdict == "not-run"


def test_only_an_earlier_report_is_overwritten(tmp_path):
    def write(item, folder):
        write_report([f"safetypin/{item}"], folder, {}, style="paper", full=False)

    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="not part of a report"):
        write("table14", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
    write("table14", tmp_path / "report")
    with pytest.warns(UserWarning, match="earlier run.*table14"):
        write("fig12", tmp_path / "report")
