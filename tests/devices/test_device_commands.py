"""`pinfold device list` and `pinfold device emulate`."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from pinfold.cli import device
from pinfold.hardware import discovery
from pinfold.safetypin.published import runs
from pinfold.safetypin.published.commands import Build
from pinfold.safetypin.published.key import InsecureKey
from support import pinfold


@contextmanager
def emulating(*options):
    command = [sys.executable, "-m", "pinfold", "device", "emulate", *options]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_published_twin_warns_serves_one_client_after_another_and_stops(rng):
    with emulating("--profile", "published", "--levels", "7", "--indices", "2^6") as (
        process,
        port,
    ):
        for _ in range(2):
            with InsecureKey.serial(port, Build(7, 64)) as key:
                assert not runs.recover([key], rng=rng).lost
        process.terminate()
        assert process.wait(20) == 0
        assert "insecure" in process.stderr.read()
        assert not os.path.exists(port)


def test_emulated_keys_hold_a_deployment(tmp_path, monkeypatch):
    with emulating("--count", "4") as (process, first):
        ports = [first, *(process.stdout.readline() for _ in range(3))]
        monkeypatch.setenv("PINFOLD_SOLOKEY_PORTS", " ".join(ports))
        fleet, options = tmp_path / "fleet", ["--hsms", 4, "--cluster", 3, "--backend", "solokey"]
        done = pinfold("safetypin", "init", fleet, *options)
        assert done.returncode == 0, done.stderr
        done = pinfold("safetypin", "init", tmp_path / "second", *options)
        assert done.returncode == 1
        assert f"the key on {first} is in use by another deployment" in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--levels", "5"], "--levels is only for"),
        (["--profile", "solo"], "unknown profile 'solo'"),
        (["--profile", "published", "--levels", "99"], "levels of the key tree"),
    ],
)
def test_bad_options_get_one_line(options, cause):
    done = pinfold("device", "emulate", *options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_the_list_as_a_table_and_as_json(monkeypatch, capsys):
    keys = [discovery.Attached(None, "1-2", "Solo", None)]
    monkeypatch.setattr(discovery, "attached", lambda: keys)
    device.list_keys()
    assert " ".join(capsys.readouterr().out.split()).endswith("HID only 1-2 Solo unknown")
    device.list_keys(json=True)
    assert json.loads(capsys.readouterr().out) == [
        {"port": None, "location": "1-2", "product": "Solo", "serial_number": None}
    ]
    keys.clear()
    device.list_keys()
    assert "no SoloKey" in capsys.readouterr().err
