from contextlib import ExitStack

import pytest

from pinfold import reproduce
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable, InputError, Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.pseudo_terminal import serve_on_pty
from pinfold.models import staging
from pinfold.models.measuring import rig, runs
from pinfold.report.experiments import column, where
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from support import slow, tiny
from support.devices import needs_backend


def _hsm(anchor, seed=0):
    return Hsm(Device(anchor, new_engine(), seeded(seed)))


@pytest.fixture
def keys(monkeypatch):
    """The anchors of four emulated keys, of which the first is in a fleet."""
    anchors = [MemoryAnchor() for _ in range(4)]
    hsms = [_hsm(anchor, seed) for seed, anchor in enumerate(anchors)]
    staging.LoneHsm(hsms[0], tiny(lazy=True), bytes(32), seeded(0))
    with ExitStack() as stack:
        ports = [stack.enter_context(serve_on_pty(hsm)) for hsm in hsms]
        monkeypatch.setenv("PINFOLD_SOLOKEY_PORTS", " ".join(ports))
        yield anchors


@pytest.mark.parametrize(("item", "points"), [slow("fig8", 5), slow("fig9", 9), ("fig10", 3)])
def test_a_backend_adds_a_panel_and_changes_nothing_else(item, points):
    needs_backend("firmware")
    small = {"fig8": {"insertions": 140, "audit_chunks": 4}}.get(item, {"cluster": 2})
    plain = reproduce(f"safetypin/{item}", **small)
    both = reproduce(f"safetypin/{item}", backend="sim:1,firmware:1", **small)
    measured = where(both.data, kind="measured")
    assert (both.data, len(measured)) == (plain.data + measured, points)
    assert len(both.figure.axes) == len(plain.figure.axes) + 1
    assert all(0 < row["low_s"] <= row["measured_s"] <= row["high_s"] for row in measured)
    assert all("not hardware" in row["method"] for row in measured)


def test_only_blank_keys_are_measured_on_and_each_only_once(keys):
    held = dict(keys[0].records)
    data = reproduce("safetypin/fig11", backend="solokey").data
    assert column(data, "cluster", series="Slowest device") == [1, 2]
    assert "scaled down" in data[-1]["method"]
    assert keys[0].records == held
    with pytest.raises(DeviceUnavailable, match="no blank key"):
        reproduce("safetypin/fig11", backend="solokey")


def test_physical_keys_are_used_up_only_by_consent(keys, monkeypatch):
    monkeypatch.setattr(rig, "is_emulated", lambda port: False)
    with pytest.raises(InputError, match=r"3 blank keys.*--use-up-keys"):
        reproduce("safetypin/fig9", backend="solokey")
    assert [bool(anchor.records) for anchor in keys] == [True, False, False, False]
    data = reproduce("safetypin/fig9", backend="solokey", use_up_keys=True, cluster=2).data
    assert sum(bool(anchor.records) for anchor in keys) == 2
    assert "emulated" not in data[-1]["method"]


def test_a_device_that_drops_out_stops_the_measurement():
    hsms, asked = [_hsm(MemoryAnchor(), seed) for seed in range(8)], []

    def failing(request):
        asked.append(request)
        if len(asked) > 4:
            raise DeviceUnavailable("unplugged")
        return hsms[0](request)

    with pytest.raises(Refused, match="unplugged"):
        runs.recoveries([failing, *hsms[1:]], 64, 2, 10**6, 0, 1)


def test_a_device_stands_in_for_the_solokey_alone():
    device = {"name": "twice", "price_usd": 30, "multiplications_per_second": 16}
    before, after = (reproduce("safetypin/table14", **given) for given in ({}, {"device": device}))
    (old, *others), (new, *same) = (
        column(r.data, "hsms", kind="modelled") for r in (before, after)
    )
    assert (same, new) == (others, pytest.approx(old / 2, rel=0.05))
    assert column(after.data, "cost_usd", kind="modelled")[0] == 30 * new
    assert after.claims[0].verdict == "not-comparable"
    assert "twice" in after.figure.get_supxlabel()


def test_no_label_gives_a_stand_ins_results_to_the_solokey():
    device = {"name": "twice", "price_usd": 30, "multiplications_per_second": 16}
    times, costs = (reproduce(f"safetypin/fig{n}", device=device).figure.axes[0] for n in (10, 12))
    assert times.get_xlabel() == "Recover, on the HSMs (s)"
    assert costs.get_legend().get_texts()[0].get_text() == "twice (modelled)"


def test_without_the_arm_tools_the_counts_are_not_run(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (claim,) = reproduce("safetypin/instructions").claims
    assert claim.verdict == "not-run"
    assert "apt-get install" in claim.note
