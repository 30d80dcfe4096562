"""A sample of the crash explorer's cuts, and proof that it notices a broken journal."""

import json
from itertools import count

import pytest

from pinfold.errors import InputError
from pinfold.hardware.disk import EMPTY_BLOCK
from pinfold.holepunch import journal
from pinfold.holepunch.evidence import carving
from pinfold.holepunch.evidence.crashes import explore, outcomes, replay, steps_of
from pinfold.holepunch.evidence.scenarios import SCENARIOS
from pinfold.holepunch.journal import Journal
from pinfold.holepunch.sealing import derive
from pinfold.holepunch.storage import Storage
from support import pinfold

SHARES = {"refresh": 0.05, "medley": 0.1, "full-block": 0.1, "close": 0.1}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_holepunch_keeps_its_promises(scenario):
    (tally,) = explore("holepunch", 1, [scenario], share=SHARES.get(scenario, 0.2))
    assert tally.cuts >= 5
    assert [(failure.cut, failure.verdict.problems) for failure in tally.failures] == []


def last_step(words, scenario, scheme="holepunch"):
    steps = enumerate(map(str, steps_of(scenario, scheme)), 1)
    return max(number for number, step in steps if step.startswith(words))


def test_the_scenarios_reach_what_they_are_named_for():
    assert last_step("write table 2-124", "refresh") < last_step("write table 125-", "refresh")
    assert last_step("write table 0-1", "last-tag") < last_step("update the anchor", "last-tag")
    assert last_step("resize table to 3", "table-growth")
    assert last_step("resize data", "close")


def test_eraser_loses_a_leaf_of_64_files_or_the_whole_store():
    step = last_step("write table", "full-block", "eraser")
    leaf, root = (replay(f"full-block:{step}:{f}", "eraser").verdict for f in ("only3", "kept"))
    assert (leaf.opens, leaf.lost) == (True, 64)
    assert (root.opens, root.lost) == (False, 128)


def without_sync(method, skipped):
    def sabotage(patch):
        original = getattr(Journal, method)

        def careless(self, *arguments):
            calls, sync = count(), self.disk.sync
            with pytest.MonkeyPatch.context() as inner:
                inner.setattr(self.disk, "sync", lambda: next(calls) == skipped or sync())
                original(self, *arguments)

        patch.setattr(Journal, method, careless)

    return sabotage


def no_checksum(patch):
    def unchecked(master_key, data):
        salt, length = journal.HEADER.unpack_from(data)
        key, sealed = derive(master_key, "journal", salt), data[journal.HEADER.size :][:length]
        start = carving._START.match(record := carving.without_tag(key, b"", sealed))
        return start and (dict(carving._blocks_in(record)), start[1])

    patch.setattr(journal, "read_record", unchecked)


def anchor_first(patch):
    apply = Journal.apply

    def hasty(self, blocks, next_key=None):
        if next_key:
            self.master.replace(next_key)
        apply(self, blocks)

    patch.setattr(Journal, "apply", hasty)


def forgetful_recovery(patch):
    patch.setattr(Storage, "_wait_again", lambda *_: None)


@pytest.mark.parametrize(
    ("sabotage", "scenario", "words"),
    [
        pytest.param(without_sync("commit", 0), "write", "fsck", id="no sync before the record"),
        pytest.param(without_sync("commit", 1), "write", "fsck", id="no sync after the record"),
        pytest.param(without_sync("commit", 2), "rotation", "not open", id="no sync of the blocks"),
        (no_checksum, "rotation", "not open"),
        (anchor_first, "rotation", "not open"),
        (forgetful_recovery, "batch", "finds what is gone"),
    ],
)
def test_a_sabotaged_journal_is_caught(sabotage, scenario, words, monkeypatch):
    sabotage(monkeypatch)
    failure = next(o for o in outcomes(scenario) if words in " ".join(o.verdict.problems))
    assert replay(failure.cut) == failure


def test_the_first_record_after_a_clean_close_leaves_a_sign_even_if_it_is_lost(monkeypatch):
    cut = f"close:{last_step('write journal', 'close')}:dropped"
    assert replay(cut).verdict.problems == []
    monkeypatch.setattr(journal, "_IN_USE", EMPTY_BLOCK)
    assert "the name afterwards" in replay(cut).verdict.problems[0]


def test_recovery_from_a_kill_syncs_the_record_before_it_acts_on_it(monkeypatch):
    def failures():
        cut = f"unlink:{last_step('write journal', 'unlink')}:killed"
        return [step for step in (2, 3) if replay(f"{cut}:{step}:garbage").verdict.problems]

    assert not failures()
    without_sync("recover", 0)(monkeypatch)
    assert failures()


def test_a_cut_in_recovery_is_traced():
    trace = [line.strip() for line in replay("unlink:3:killed:1:kept").trace]
    assert trace[:2] == ["unlink diary", "sync"]
    assert [line for line in trace if not line[0].isdigit()][2:] == [
        *("the process is killed", "recover", "the power fails (kept)", "recover")
    ]


@pytest.mark.parametrize(
    ("cut", "words"),
    [
        ("unlink", "a cut is SCENARIO:STEP:FATE"),
        ("unlink:-1:kept", "a cut is SCENARIO:STEP:FATE"),
        ("unlnk:1:kept", "did you mean unlink"),
        ("unlink:99:kept", "steps, not 99"),
        ("unlink:3:only99", "try kept, dropped"),
    ],
)
def test_a_cut_that_does_not_exist_is_refused(cut, words):
    with pytest.raises(InputError, match=words):
        replay(cut)


def test_the_command_exits_with_1_only_on_a_loss():
    done = pinfold("holepunch", "crash-test", "--scenario", "rotation", "--seed", 7, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["failures"]) == (0, 0)
    assert report["cuts"] > report["scenarios"][0]["cuts_in_recovery"] > 0
    cut = f"full-block:{last_step('write table', 'full-block', 'eraser')}:only3"
    done = pinfold("holepunch", "crash-test", "--scheme", "eraser", "--cut", cut)
    assert (done.returncode, done.stdout.endswith("64 lost\n")) == (1, True)
