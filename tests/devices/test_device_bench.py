import json
import tomllib

import pytest

from pinfold import plan, reproduce
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.meter import Op
from pinfold.errors import InputError
from pinfold.hardware import operations_twin
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.frames import Status
from pinfold.hardware.operations import ASKED, Operation
from pinfold.hardware.pseudo_terminal import serve_on_pty
from pinfold.hardware.serial_link import NotSupported
from pinfold.hardware.targets import open_target
from pinfold.models import staging
from pinfold.models.device_file import read_device
from pinfold.models.devices import Rates, rates_of
from pinfold.models.measuring import commands, operations, table7
from pinfold.models.measuring.operations import Processor
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from support import pinfold, tiny
from support.devices import needs_backend


def _measured(port):
    with open_target(port) as target:
        return table7.measure(target, port, 20, None, 60)


def test_the_firmware_computes_what_the_twin_does_and_no_more_often_than_it_may():
    needs_backend("firmware")
    with open_target("host") as target:
        for operation in operations_twin.operations():
            asked = ASKED.pack(operation, min(1, operation.most))
            assert target.exchange(Status.MEASURE, asked) == operations_twin.measure(asked)
        batched, alone, library, variable = (
            operations.ask(target, Operation[name], 1).result
            for name in ("SLOT_KEY", "MULTIPLY", "LIBRARY_MULTIPLY", "VARIABLE_MULTIPLY")
        )
        assert batched == alone
        assert alone[1:] == library[1:] == variable[1:]
        beyond = [ASKED.pack(op, op.most + 1) for op in Operation if op.most < 2**16 - 1]
        for asked in [*beyond, ASKED.pack(len(Operation), 0), b"", b"\2\0"]:
            assert operations_twin.measure(asked) is None
            with pytest.raises(NotSupported):
                target.exchange(Status.MEASURE, asked)


def test_measuring_leaves_an_enrolled_firmware_as_it_was():
    needs_backend("firmware")
    with open_target("host") as target:
        digests, steps = staging.insertions(2, 10**6, 0)
        lone = staging.LoneHsm(target, tiny(), digests[0], seeded(0))
        before = target.flash.read_bytes()
        for operation in Operation:
            operations.ask(target, operation, min(1, operation.most))
        assert target.flash.read_bytes() == before
        lone.update(digests, steps)


def test_a_profile_of_an_emulated_key_is_planned_with_and_never_overwritten(tmp_path):
    anchor, out = MemoryAnchor(), tmp_path / "key.toml"
    with serve_on_pty(Hsm(Device(anchor, new_engine(), seeded(0)))) as port:
        done = pinfold("device", "bench", port, "--out", out, "--price", "35", "--json")
        written = out.read_text()
        again = pinfold("device", "bench", port, "--out", out)
    assert (again.returncode, again.stderr.count("\n"), out.read_text()) == (2, 1, written)
    assert not anchor.records

    found, stored = json.loads(done.stdout), tomllib.loads(written)
    kinds = {reading["operation"]: reading["kind"] for reading in found["readings"]}
    assert (kinds["pairing"], kinds["flash_write"]) == ("measured", "not-measured")
    assert stored["rates"] == pytest.approx(found["rates"], rel=1e-5)
    assert all(low <= stored["rates"][n] <= high for n, (low, high) in stored["spread"].items())
    planned = plan(device=out)
    assert planned.cost_usd == 35 * planned.hsms
    assert any("not hardware" in note for note in planned.notes)


def test_the_published_firmware_gives_the_rates_that_it_has_commands_for():
    with on_pty(SerialTwin(Twin())) as port, pytest.warns(UserWarning, match="are replaced"):
        profile = _measured(port)
    assert {"pairing", "elgamal_decrypt", "round_trip"} <= profile.rates().keys()
    assert not {"multiply", "hmac", "aes_block"} & profile.rates().keys()
    device = read_device("device", profile.settings())
    assert rates_of(device).pairing == profile.rates()["pairing"]
    planned = plan(device=device)
    assert planned.device == "emulated key"
    notes = " ".join(planned.notes)
    assert "rates of pairing, ecdsa_verify, elgamal_decrypt, round_trip, transfer are meas" in notes
    assert ": multiply, hmac, aes_block." in notes
    assert "other rates: sha_block, " in notes


@pytest.mark.parametrize(
    ("options", "words"),
    [("--mhz 100", "only for QEMU"), ("--cpi 1.5", "only for QEMU"), ("--price -1", "--price")],
)
def test_bad_options(options, words):
    needs_backend("firmware")
    done = pinfold("device", "bench", "host", *options.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr


@pytest.mark.slow
def test_instruction_counts_repeat_and_bear_out_the_meter():
    needs_backend("qemu")
    with open_target("qemu", test_build=True) as target:
        profile = table7.measure(target, "qemu", 20, Processor(100, 2), 60)
        counted = commands.count_commands(target, each := profile.instructions())
        variable = operations.instructions(target, Operation.VARIABLE_MULTIPLY)
    assert profile.rates()["hmac"] == 50e6 / each["hmac"]
    assert rates_of(read_device("", profile.settings())).round_trip == Rates().round_trip
    assert each["slot_key"] <= variable / 4

    again = reproduce("safetypin/instructions")
    assert {c.name: c.instructions for c in counted} == {
        row["command"]: row["instructions"]
        for row in again.data
        if "command" in row and row["kind"] == "measured"
    }
    verdicts = {claim.what: claim.verdict for claim in again.claims}
    assert {verdicts[name] for name in ("Decrypt", "Audit", "MakeSlots")} == {"agrees"}
    assert all(claim.note for claim in again.claims)


def test_a_count_outlasts_the_wrap_of_the_boards_clock():
    needs_backend("qemu")
    with open_target("qemu", test_build=True) as target:
        one, two, many = (operations.ask(target, Operation.PAIRING, n)[0] for n in (1, 2, 20))
    assert many == one + 19 * (two - one) > 2**32 / 3.2


def test_a_rate_of_its_own_replaces_a_stand_in():
    counts = {Op.GHASH_BLOCK: 160}
    assert Rates(hmac=10).price(counts).total == 1
    assert Rates(hmac=10, ghash_block=16).price(counts).total == 10
    given = {"price_usd": 20, "multiplications_per_second": 8}
    assert plan(device=given | {"slot_key": 80}).hsms < plan(device=given).hsms
    with pytest.raises(InputError, match="kind must be measured or modelled"):
        plan(device=given | {"origin": {"kind": "guessed"}})
