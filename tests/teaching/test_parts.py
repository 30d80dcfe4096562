"""The sandbox, the keys and the log that the notebooks drive, and their pictures."""

import sys

import pytest

from pinfold.errors import InputError, StoreDamaged
from pinfold.safetypin import BackupSpent, GuessesSpent, TooFewHsms, UnknownUser, WrongPin, attack
from pinfold.teaching import KeyTree, Log, PuncturableKey, Sandbox, draw_attack
from support import flip

ITEMS = [b"item %d" % item for item in range(8)]


@pytest.fixture
def sandbox():
    sandbox = Sandbox.toy(24, 6)
    sandbox.back_up("alice", "0123", b"data")
    return sandbox


def asked(sandbox):
    return {row["request"]: row["hsms"] for row in sandbox.messages().rows}


def texts(picture):
    return [text.get_text() for axes in picture.figure.axes for text in axes.texts]


def test_each_step_asks_the_hsms_that_it_should(sandbox):
    cluster = sandbox.cluster("alice", "0123")
    assert asked(sandbox) == {}
    attempt = sandbox.attempt("alice", "0123")
    assert asked(sandbox) == dict.fromkeys(["Propose", "Audit", "Accept"], tuple(range(24)))
    with pytest.raises(InputError, match="after a round one"):
        attempt.round_two()
    attempt.round_one()
    assert asked(sandbox) == {"Decrypt": cluster}
    assert attempt.round_two() == b"data"
    assert asked(sandbox) == {"Prepare": cluster, "Commit": cluster}
    assert len(sandbox.audit("alice").attempts) == 1
    with pytest.raises(BackupSpent):
        sandbox.attempt("alice", "0123")


def test_guesses_run_out_and_a_new_backup_has_its_own(sandbox):
    for guess in "123":
        with pytest.raises(WrongPin):
            sandbox.attempt("alice", guess).round_one()
    with pytest.raises(GuessesSpent):
        sandbox.recover("alice", "0123")
    sandbox.back_up("alice", "0123", b"newer")
    assert sandbox.recover("alice", "0123") == b"newer"


def test_an_outage_costs_no_guess(sandbox):
    sandbox.unplug(sandbox.cluster("alice", "0123")[:4])
    with pytest.raises(TooFewHsms):
        sandbox.recover("alice", "0123")
    sandbox.plug_in()
    assert sandbox.recover("alice", "0123") == b"data"
    assert len(sandbox.audit("alice").attempts) == 1


def test_a_theft_takes_a_threshold_and_must_come_in_time(sandbox):
    cluster = sandbox.cluster("alice", "0123")
    early = sandbox.steal(cluster[3:])
    assert sandbox.steal(cluster[4:]).open("alice", "0123") is None
    assert early.search("alice", ["0000", "0123"]) == "0123"
    assert early.shares("alice").to_dataframe().shape == (6, 4)
    sandbox.recover("alice", "0123")
    assert early.open("alice", "0123") == b"data"
    assert sandbox.steal(range(24)).open("alice", "0123") is None


def test_those_who_audit_a_forged_chunk_are_those_who_object():
    sandbox = Sandbox.toy(16, audit_chunks=6)
    forgery = sandbox.propose(forged=True)
    assert not forgery.accepted
    assert set(forgery.objectors) == {hsm for hsm, seen in forgery.audits.items() if 0 in seen}
    assert not sandbox.propose(forged=True, stolen=forgery.objectors[1:]).accepted
    assert sandbox.propose(forged=True, stolen=forgery.objectors).accepted
    assert sandbox.propose(forged=False).accepted
    assert sandbox.audit("alice").entries == 0


def test_the_fleet_is_drawn_as_it_is(sandbox, tmp_path):
    picture = sandbox.draw([1, 2, 3], stolen=[3, 20])
    cells = picture.figure.axes[0].patches
    assert [hsm for hsm, cell in enumerate(cells) if cell.get_hatch()] == [3, 20]
    assert [hsm for hsm, cell in enumerate(cells) if cell.get_linewidth() > 1] == [1, 2, 3]
    assert picture._repr_png_()[0].startswith(b"\x89PNG")
    picture.save(tmp_path / "fleet.svg")
    assert "<svg" in (tmp_path / "fleet.svg").read_text("utf-8")


def test_drawing_leaves_pyplot_alone(sandbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)  # so that importing it fails
    assert sandbox.draw()._repr_png_()


def test_a_puncture_closes_one_tag_and_wear_is_drawn_from_a_copy():
    key = PuncturableKey(32, 3)
    sealed = {tag: key.encrypt(tag, b"data") for tag in ("alice", "pat", "erin")}
    key.puncture("alice")
    key.draw_wear()
    assert key.deleted == set(key.slots_of("alice"))
    assert [key.decrypt(*pair) for pair in sealed.items()] == [None, b"data", b"data"]
    for stranger in range(12):
        key.puncture(f"stranger {stranger}")
    labels = [label.get_text() for label in key.draw("erin").figure.axes[0].get_yticklabels()]
    assert labels[1] == "erin: 0 of 3 left"


def test_only_the_old_root_key_reaches_a_deleted_item():
    tree = KeyTree(ITEMS)
    old_blocks, old_root_key = dict(tree.blocks), tree.root_key
    tree.delete(2, 7)
    assert [tree.read(item) for item in (2, 3)] == [None, b"item 3"]
    assert set(tree.opened_by(tree.root_key, old_blocks, tree.blocks)) == {0, 1, 3, 4, 5, 6}
    assert tree.opened_by(old_root_key, tree.blocks) == dict(enumerate(ITEMS))
    drawn = texts(tree.draw())
    assert [text for text in drawn if "gone" in text] == ["#10\ngone", "#15\ngone"]
    assert {f"#1\n{key.hex()[:4]}" for key in (old_root_key, tree.root_key)} <= set(drawn)
    tree.blocks[2] = flip(tree.blocks[2])
    with pytest.raises(StoreDamaged):
        tree.read(0)


@pytest.mark.parametrize("size", [1, 2, 12])
def test_a_proof_holds_and_is_drawn(size):
    log = Log({f"user {number}": "value" for number in range(size)})
    proof = log.prove_includes("user 0", "value")
    assert Log.does_include(log.digest, "user 0", "value", proof)
    assert not Log.does_include(log.digest, "user 0", "other", proof)
    assert not Log.does_include(
        log.digest, "user 0", "other", log.prove_includes("user 0", "other")
    )
    drawn = "\n".join(texts(log.draw("user 0")))
    assert all(sibling.hex()[:6] in drawn for sibling in proof if any(sibling))


def test_a_log_extends_only_by_new_identifiers():
    log = Log({"a": "1"})
    newer = log.extended({"b": "2"})
    assert Log.does_extend(log.digest, newer.digest, log.prove_extends(newer))
    assert log.prove_extends(Log({"a": "2", "b": "2"})) is None
    assert log.entries == {"a": "1"}


def test_results_show_as_tables_and_convert(sandbox):
    assert sandbox.audit("alice").to_dataframe("attempts").empty
    sandbox.recover("alice", "0123")
    audit = sandbox.audit("alice")
    assert audit.attempts[0].commitment in audit._repr_html_()
    assert list(audit.to_dataframe()) == ["epochs", "entries", "collections", "digest", "account"]
    assert list(audit.to_dataframe("attempts")["kind"]) == ["guess"]
    with pytest.raises(InputError, match="roster_changes, attempts"):
        audit.to_dataframe("digest")

    result = attack("one-hsm", pins=10, trials=2)
    assert "the baseline (control)" in result._repr_html_()
    assert list(result.to_dataframe()["rate"]) == [1, 0]
    assert draw_attack(result)._repr_png_()


@pytest.mark.parametrize(
    "mistake",
    [
        lambda box: Sandbox("small"),
        lambda box: box.back_up("bob", "1", "text"),
        lambda box: box.back_up("bob", 1234, b"data"),
        lambda box: box.steal([24]),
        lambda box: box.steal([-1]),
        lambda box: box.unplug(3),
        lambda box: box.draw_thefts("alice", "0123", trials=0),
        lambda box: PuncturableKey(4, 5),
        lambda box: PuncturableKey().puncture(7),
        lambda box: KeyTree(ITEMS[:3]),
        lambda box: KeyTree(ITEMS).delete(8),
        lambda box: KeyTree(ITEMS).delete(),
        lambda box: KeyTree(ITEMS * 4).draw(),
        lambda box: Log({"a": 1}),
        lambda box: Log({"a": "1"}).extended({"a": "2"}),
        lambda box: Log({"a": "1"}).draw("b"),
        lambda box: draw_attack("guess"),
    ],
)
def test_a_mistake_is_explained(sandbox, mistake):
    with pytest.raises(InputError):
        mistake(sandbox)


def test_an_unknown_user_is_named(sandbox):
    with pytest.raises(UnknownUser, match="bob"):
        sandbox.cluster("bob", "0123")
