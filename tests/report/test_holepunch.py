"""`pinfold reproduce holepunch`, and a report of two papers."""

import json

import pytest

from pinfold import reproduce
from pinfold.errors import InputError
from pinfold.holepunch.layout import GROUP
from pinfold.report.files import write_report
from pinfold_experiments.holepunch import PAPER, keys, mounts, published, table1
from support import needs
from support.figures import (
    COMMITTED,
    check_data_is_current,
    check_picture_is_current,
    inputs_read,
    rows_of,
)

pytestmark = pytest.mark.slow

ITEMS = {item.name: item for item in PAPER.items}
QUICK = {"files": 64, "runs": 1}

# From bonnie++ 2.00a. Its sequential stat ended too soon to be timed.
BONNIE = (
    "1.98,2.00a,host,1,1,,,8192,5,,,,,,,,,,,,,4,512,256,,,1201,9,+++++,+++,3003,7,"
    "1404,9,5505,8,2606,7,,,,,,,9ms,4ms,8ms,9ms,4ms,8ms"
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report(["holepunch"], out, QUICK, style="paper", full=False)
    return out


@pytest.fixture
def claims(report):
    return json.loads((report / "claims.json").read_text())


def test_every_row_has_a_kind_and_every_difference_a_reason(report, claims):
    for name in ITEMS:
        kinds = {row["kind"] for row in rows_of(report / f"holepunch/{name}.csv")}
        assert kinds - {"modelled"} == {"published", "measured"}
        assert (COMMITTED / f"holepunch/{name}.svg").exists()
    assert {claim["item"] for claim in claims} == set(ITEMS)
    assert len({claim["what"] for claim in claims}) == len(claims)
    assert all(claim["note"] for claim in claims if claim["verdict"] != "agrees")


@pytest.mark.parametrize("name", [name for name in ITEMS if name != "table1"])
def test_the_committed_files_are_current(report, name):
    check_data_is_current(report, "holepunch", name)
    check_picture_is_current(report, "holepunch", name)


@pytest.mark.parametrize(
    ("what", "value", "verdict"),
    [
        ("ERASER on a 1 TB disk", 65.02, "agrees"),
        ("Holepunch on a 5 TB disk, after 50,000 punctures", 72.38, "agrees"),
        ("Depth of the PPRF at 5 TB", 23, "agrees"),
        ("The most that one puncture added", 1.386, "agrees"),
        ("Deletions before the key reaches 50 MB", 37_827, "agrees"),
        ("Size of that tree", 583.7, "differs"),
        ("Slower than ERASER at random deletion", 12.73, "agrees"),
        ("Most blocks of the key tree that a puncture writes", 6, "differs"),
        ("Power cuts after which Holepunch is inconsistent", 0, "agrees"),
        ("Most files that ERASER loses in one cut", 64, "agrees"),
    ],
)
def test_the_main_findings(claims, what, value, verdict):
    (claim,) = [claim for claim in claims if claim["what"] == what]
    assert (claim["reproduced"], claim["verdict"]) == (pytest.approx(value, rel=1e-3), verdict)


def test_without_mounts_only_bonnies_tests_are_run(claims):
    run = [c["what"] for c in claims if c["item"] == "table1" and c["verdict"] != "not-run"]
    assert {what.split(":")[0] for what in run} == set(published.FILES_A_SECOND)


@pytest.mark.parametrize("name", ITEMS)
def test_an_item_lists_exactly_the_inputs_that_it_reads(name):
    small = PAPER.inputs(**QUICK, refresh_interval=50, key_limit_mib=1, batch=2, share_of_cuts=0.05)
    assert inputs_read(ITEMS[name], small) == set(ITEMS[name].inputs)


def test_the_key_that_is_punctured_alone_is_the_schemes():
    settings = keys.settings_for("holepunch", 2**28)
    real = keys.filled(settings, settings.groups, seed=0)
    sizes = [len(real.pprf.nodes)]
    for group in keys.victims(settings.groups, 200, "random", seed=0):
        real.replace(group * GROUP)
        real.commit({})
        sizes.append(len(real.pprf.nodes))
    assert keys.key_sizes(2**28, 200, "random", 0) == tuple(sizes)


def test_a_changed_input_is_not_held_against_the_paper():
    claims = {claim.what: claim for claim in reproduce("holepunch/text", disk_tib=4).claims}
    moved, unmoved = claims["Depth of the PPRF at 1 TB"], claims["Depth of the PPRF at 5 TB"]
    assert (moved.reproduced, moved.verdict, unmoved.verdict) == (23, "not-comparable", "agrees")


def test_each_paper_takes_the_inputs_that_it_has(tmp_path):
    settings = {"cluster": 60, "disk_tib": 4}
    targets = ["holepunch/text", "safetypin/table14"]
    write_report(targets, tmp_path, settings, style="paper", full=False)
    ours = {c["what"]: c["reproduced"] for c in json.loads((tmp_path / "claims.json").read_text())}
    assert (ours["SafeNet A700: fleet"], ours["Depth of the PPRF at 1 TB"]) == (60, 23)
    assert 'href="#holepunch"' in (tmp_path / "index.html").read_text("utf-8")
    with pytest.raises(InputError, match="device is an input of safetypin, and not of holepunch"):
        reproduce("holepunch/text", device="yubihsm2")


def test_a_ratio_is_of_speeds_whether_rates_or_times_are_given():
    values = {"eraser": 1.0, "holepunch": 2.0}
    assert published.speed_ratio("Random stat", values, "holepunch", "eraser") == 2
    assert published.speed_ratio(published.CAT, values, "holepunch", "eraser") == 0.5


def test_bonnies_rates_are_read_from_its_line():
    assert mounts.read_rates(BONNIE) == {
        "Sequential create": 1201,
        "Sequential delete": 3003,
        "Random create": 1404,
        "Random stat": 5505,
        "Random delete": 2606,
    }


def test_what_is_lacking_for_mounts_is_named(monkeypatch):
    monkeypatch.setattr(mounts, "lacking", lambda: "bonnie++")
    with pytest.warns(UserWarning, match="needs bonnie"):
        claims = table1.compute(PAPER.inputs(**QUICK, mounts=True)).claims
    skipped = [claim for claim in claims if claim.what.startswith(published.CAT)]
    assert [(c.verdict, "bonnie++" in c.note) for c in skipped] == [("not-run", True)] * 2


def test_a_real_mount_is_timed_and_then_removed(tmp_path):
    needs(not mounts.lacking(), mounts.lacking())
    run = mounts.on_mounts({"holepunch": table1.new_store(tmp_path, "holepunch")}, 64, seed=0)
    assert {published.CAT, published.RM} <= set(run)
    assert not (tmp_path / "mount").is_mount()
