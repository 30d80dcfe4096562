"""A key with the published firmware, for which its twin stands in."""

import pytest

from pinfold.errors import InputError
from pinfold.safetypin.difftest import difftest
from pinfold.safetypin.difftest.transcript import to_json
from pinfold.safetypin.published.commands import Build, Op
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from support.firmware import built

BUILD = Build(5, 16)


class Leaky(Twin):
    """As a real key, whose replies hold whatever was in memory."""

    def _transfer(self, request):
        return b"\x5a" * len(request)

    def _read_leaf(self, request):
        return super()._read_leaf(request)[:64] + b"\x5a" * 32


class Repaired(Twin):
    def _new_key(self):
        return b"\x01" * 32


def test_every_command_agrees_and_the_broken_guarantees_are_listed():
    with on_pty(SerialTwin(Leaky(BUILD))) as port:
        outcome = difftest(port, commands=1, build=BUILD)
    assert (outcome.mode, outcome.divergences) == ("published", [])
    assert set(outcome.granted) == {op.words for op in Op}
    broken = {finding.name for finding in outcome.guarantees if finding.broken}
    assert {"replay", "no-log-proof", "shared-signing-key", "fixed-challenge"} <= broken
    assert "BROKEN  A punctured ciphertext never decrypts again" in str(outcome)


def test_a_changed_firmware_diverges_and_replays(tmp_path):
    saved = tmp_path / "saved.json"
    with on_pty(SerialTwin(Repaired(BUILD))) as port:
        outcome = difftest(port, build=BUILD)
        (found,) = outcome.divergences
        assert [step.name for step in found.case.steps] == ["puncture"]
        assert "--levels 5 and --indices 16" in str(found)
        assert "granting sign" in outcome.skipped
        assert not next(f for f in outcome.guarantees if f.name == "known-tree-keys").broken
        saved.write_text(to_json([found.case]))
        assert difftest(port, replay=saved, build=BUILD).divergences
    with on_pty(SerialTwin(Twin(BUILD))) as port:
        assert not difftest(port, replay=saved, build=BUILD).divergences
    with pytest.raises(InputError, match="these cases are for the published firmware"):
        difftest(built("host-test"), replay=saved)
