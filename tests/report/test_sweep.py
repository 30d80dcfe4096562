"""Sweeps, on real Dask processes."""

import csv
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client

from pinfold import plan, simulate, sweep
from pinfold.errors import InputError, NewerFormat, ServiceUnavailable
from pinfold.models.sweep import workers
from pinfold.models.sweep.grid import read_grid
from pinfold.models.sweep.subjects import SUBJECTS
from support import pinfold

pytestmark = pytest.mark.slow

GRID = """
model = "simulate"

[fixed]
recoveries_per_year = 100,000,000
duration = "6 h"

[grid]
hsms = [100, 400, 500]
seed = { from = 1, to = 6, step = 1 }
"""


@contextmanager
def running(*arguments, module="dask"):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def lines(out):
    journal = out / "journal.jsonl"
    return journal.read_bytes().split(b"\n")[1:] if journal.exists() else []


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """The grid's file, and the table from one local worker."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "grid.toml").write_text(GRID)
    done = pinfold("sweep", "grid.toml", "--workers", 1, "--json", cwd=folder, fresh=True)
    assert done.returncode == 0, done.stderr
    assert "Points: 18 of 18" in done.stderr
    assert "6 points had no result" in done.stderr
    assert len(json.loads(done.stdout)) == 18
    assert (folder / "grid-results/plot.svg").read_text().count("seed = ") == 6
    return folder / "grid.toml", (folder / "grid-results/results.csv").read_text()


@pytest.fixture
def scheduler(tmp_path):
    file = tmp_path / "scheduler.json"
    on_loopback = ["--host", "127.0.0.1", "--port", 0, "--dashboard-address", "127.0.0.1:0"]
    with running("scheduler", *on_loopback, "--no-dashboard", "--scheduler-file", file) as process:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield json.loads(file.read_text())["address"], process


def test_the_table_is_tidy_and_holds_each_points_own_result(local):
    rows = list(csv.DictReader(local[1].splitlines()))
    assert [(row["hsms"], row["seed"]) for row in rows[5:7]] == [("100", "6"), ("400", "1")]
    assert all(
        ("overloaded" in row["error"]) == (row["hsms"] == "100") == (not row["p99_s"])
        for row in rows
    )
    alone = simulate(recoveries_per_year=1e8, hsms=500, seed=6).summary
    assert float(rows[-1]["mean_s"]) == pytest.approx(alone["mean_s"], rel=1e-11)


def test_a_cluster_survives_a_killed_worker_and_matches_the_local_run(local, scheduler, tmp_path):
    (address, _), out = scheduler, tmp_path / "out"
    worker = [
        "worker",
        address,
        "--host",
        "127.0.0.1",
        "--no-nanny",
        "--no-dashboard",
        "--nthreads",
        1,
    ]
    with ExitStack() as stack:
        victim = stack.enter_context(
            running(*worker, "--dashboard-address", "127.0.0.1:0", "--name", "victim")
        )
        stack.enter_context(running(*worker, "--dashboard-address", "127.0.0.1:0"))
        watcher = stack.enter_context(Client(address))
        watcher.wait_for_workers(2, timeout=120)
        (target,) = [
            at
            for at, about in watcher.scheduler_info()["workers"].items()
            if about["name"] == "victim"
        ]
        run = stack.enter_context(
            running("sweep", local[0], "--out", out, "--scheduler", address, module="pinfold")
        )
        wait_until(lambda: len(lines(out)) > 6 and watcher.processing()[target])
        victim.kill()
        assert len(lines(out)) < 18
        assert run.wait(240) == 0
    assert (out / "results.csv").read_text() == local[1]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
def test_an_interrupted_sweep_resumes_on_two_workers(local, tmp_path, how):
    out = tmp_path / "out"
    with running("sweep", local[0], "--out", out, "--workers", 1, module="pinfold") as run:
        wait_until(lambda: len(lines(out)) > 7)
        run.send_signal(how)
        assert run.wait(60) in (130, -signal.SIGKILL)
    kept = lines(out)
    with (out / "journal.jsonl").open("ab") as journal:
        journal.write(b'\n["torn", [{"p99')
    done = pinfold("sweep", local[0], "--out", out, "--workers", 2, fresh=True)
    assert done.stderr.startswith(f"Points: {len(kept)} of 18")
    assert len(kept) < len(lines(out)) - 1 == 18
    assert (out / "results.csv").read_text() == local[1]


def test_a_cluster_without_workers_or_a_scheduler_is_not_waited_for(scheduler, monkeypatch):
    monkeypatch.setattr(workers, "PATIENCE", 1)
    monkeypatch.setattr(workers, "_CONNECT", 1)
    grid = {"model": "security", "grid": {"cluster": [10, 20]}}
    with pytest.raises(ServiceUnavailable, match="no worker"):
        sweep(grid, scheduler=scheduler[0])
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ServiceUnavailable, match="no Dask scheduler answers"):
            sweep(grid, scheduler=f"127.0.0.1:{unused.getsockname()[1]}")


@pytest.fixture
def in_process(monkeypatch):
    """Leaves Dask out, where it is not the point. Gives the points that were run."""
    ran = []

    def run(subject, batches, *_):
        for batch in batches:
            ran.extend(batch.values())
            yield workers.run_batch(subject, workers.journal.RELEASE, batch)

    monkeypatch.setattr(workers, "run", run)
    return ran


def test_only_points_whose_inputs_changed_are_run_again(tmp_path, in_process):
    device = tmp_path / "device.toml"

    def costs(price, loads):
        device.write_text(f"name = '=1+$x$'\nprice_usd = {price}\nmultiplications_per_second = 8")
        grid = {"recoveries_per_year": loads, "device": [str(device), "yubihsm2"]}
        in_process.clear()
        return sweep({"model": "plan", "grid": grid}, out=tmp_path / "out").data[0][
            "cost_usd"
        ], len(in_process)

    hsms = plan(recoveries_per_year=1e8).hsms
    assert costs(1, [1e8]) == (hsms, 2)
    assert costs(1, ["100,000,000", 2e8]) == (hsms, 2)
    assert costs(3, [1e8, 2e8]) == (3 * hsms, 2)
    assert ",'=1+$x$," in (tmp_path / "out/results.csv").read_text()


def test_a_papers_figure_can_be_swept(in_process):
    grid = {"model": "safetypin/fig12", "grid": {"cluster": [20, 40], "pins": 1000}}
    with pytest.warns(UserWarning, match="does not read pins"):
        chart = sweep(grid | {"plot": {"Log X": "yes"}})
    lines = chart.to_dataframe().query(
        "kind == 'modelled' and cost_usd == 1e6 and device == 'SoloKey'"
    )
    small, large = lines.recoveries_per_year
    assert small == pytest.approx(2 * large)
    axes = chart.figure.axes[0]
    assert (axes.get_xlabel(), axes.get_xscale(), len(axes.lines)) == ("cost_usd", "log", 12)


def test_formulas_agree_with_the_simulator(in_process):
    grid = {"fixed": {"recoveries_per_year": 1e8, "slice_slots": 16}, "grid": {"hsms": [400, 600]}}
    formulas, simulated = (sweep(grid | {"model": m}).data for m in ("formulas", "simulate"))
    assert [row["full_p99_s"] for row in formulas] == pytest.approx(
        [row["p99_s"] for row in simulated], rel=0.03
    )


def test_an_input_keeps_its_column_beside_a_result_of_the_same_name(in_process):
    (row,) = sweep({"model": "plan", "grid": {"cluster": ["none"]}}).data
    assert (row["given_cluster"], row["cluster"]) == (None, plan().cluster)


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"from": 10, "to": 30, "step": 10}, [10, 20, 30]),
        ({"from": 1.1, "to": 1.3, "step": 0.1}, [1.1, 1.2, 1.3]),
        ({"from": "1 min", "to": "2 min", "count": 3}, [60, 90, 120]),
        ({"From": 10, "To": "1,000", "count": 5, "log": True}, [10, 32, 100, 316, 1000]),
        ({"from": "2^10", "to": "2^12", "count": 3, "log": True}, [1024, 2048, 4096]),
        ("10 min", [600]),
    ],
)
def test_ranges(given, values):
    assert read_grid({"model": "simulate", "grid": {"epoch": given}}, SUBJECTS.get).axes == {
        "epoch": values
    }


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        ({"model": "simulation"}, "did you mean simulate"),
        ({"model": "safetypin/fig99"}, "did you mean fig9"),
        ({"grids": {}}, "did you mean grid"),
        ({"grid": {}}, "needs a .grid."),
        ({"grid": {"hsm": [1]}}, "did you mean hsms"),
        ({"grid": {"hsms": [100, "1e2"]}}, "are the same"),
        ({"grid": {"hsms": []}}, "no values"),
        ({"grid": {"hsms": [100, -1]}}, "whole number"),
        ({"grid": {"hsms": {"from": 1, "to": 9}}}, "step or count"),
        ({"grid": {"hsms": {"from": 1, "to": 9, "step": 0}}}, "step over 0"),
        ({"grid": {"seed": {"from": 0, "to": 1e15, "step": 1}}}, "limit is 100,000"),
        ({"grid": {name: list(range(1, 51)) for name in ("hsms", "seed", "cluster")}}, "125,000"),
        ({"fixed": {"seed": 1}}, "under both"),
        ({"plot": {"logx": True}}, "did you mean log_x"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_run_or_written(
    description, complaint, tmp_path, in_process
):
    with pytest.raises(InputError, match=complaint):
        sweep({"model": "simulate", "grid": {"seed": [1]}} | description, out=tmp_path / "out")
    assert not in_process
    assert not (tmp_path / "out").exists()


def test_only_a_sweeps_own_files_are_replaced(tmp_path, in_process):
    grid = {"model": "security", "grid": {"cluster": [10, 20]}}
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="not a sweep's"):
        sweep(grid, out=tmp_path)
    (tmp_path / "journal.jsonl").write_text('{"format": "pinfold sweep", "version": 2}')
    with pytest.raises(NewerFormat):
        sweep(grid, out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_misnamed_plot_loses_no_result(tmp_path, in_process):
    with pytest.raises(InputError, match="did you mean bits_lost"):
        sweep(
            {"model": "security", "grid": {"cluster": [10]}, "plot": {"y": "bit_lost"}},
            out=tmp_path,
        )
    assert "bits_lost" in (tmp_path / "results.csv").read_text()
