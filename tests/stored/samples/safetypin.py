"""Two deployments, with backups in every state, and the folders of their clients and auditor."""

import hashlib
import os
import shutil
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest

from pinfold.common.destination import Destination
from pinfold.engines import new_engine
from pinfold.errors import DeviceFailed, InputError, Unauthorized
from pinfold.primitives import stream_cipher
from pinfold.safetypin import (
    AttemptPending,
    BackupSpent,
    Deployment,
    Parameters,
    Remote,
    WrongPin,
    auditor_key,
)
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.provider.fleet import Fleet
from stored.sample import PowerCut, Sample, scratch
from support import describe

PIN = "0123"
AWAY = Path("hsms/0003.hsm")


def client(folder, name="phone"):
    return Deployment(folder / "fleet", client_dir=folder / name)


def back_up_note(fleet, user, **options):
    with scratch() as source:
        (source / "note").write_text(f"{user}'s note")
        return fleet.backup(source / "note", user=user, pin=PIN, **options)


def recover_note(fleet, user):
    with scratch() as out:
        result = fleet.recover(out / "note", user=user, pin=PIN)
        assert (out / "note").read_text() == f"{user}'s note"
    return result


def _documents(root, *, edited):
    (root / "letters/empty").mkdir(parents=True)
    (root / "letters/naïve 文字").write_text("Dear Ada," if edited else "Dear")
    (root / ("long " * 30)).write_bytes(bytes(range(256)))
    (root / ("added" if edited else "removed")).touch()
    (root / "link").symlink_to("letters")
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o751 if path.is_dir() else 0o640)
        os.utime(path, (0, 1_000_000_000), follow_symlinks=False)
    return root


@contextmanager
def _cut_before_the_hsms_commit():
    ask_each = Fleet.ask_each

    def ask(fleet, requests, expected):
        if any(isinstance(request, m.Commit) for request in requests.values()):
            raise PowerCut
        return ask_each(fleet, requests, expected)

    with mock.patch.object(Fleet, "ask_each", ask), pytest.raises(PowerCut):
        yield


def make(folder):
    """Its slots are derived on demand, as at the paper preset."""
    sizes = {"hsms": 9, "cluster": 9, "threshold": 7, "quorum": 7, "slots": 2**9}
    options = {"guesses": 3, "collections": 2, "opaque_ids": True, "pin_memory_kib": 32}
    Deployment.create(folder / "fleet", Parameters.preset("paper", **sizes, **options))
    fleet, auditor = client(folder), auditor_key(folder / "auditor")
    fleet.join()
    fleet.leave([0])
    fleet.collect()
    with scratch() as source:
        for edited in (False, True):
            documents = _documents(source / "documents", edited=edited)
            fleet.backup(documents, user="alice", pin=PIN, incremental=True, protect_salt=True)
            shutil.rmtree(documents)
    back_up_note(fleet, "bob", auditors=[auditor])
    for user in ("carol", "dave", "erin"):
        back_up_note(fleet, user)
    fleet.rotate()

    with pytest.raises(WrongPin):
        fleet.recover(folder / "out", user="alice", pin="9999")
    fleet.audit(sign_as=folder / "auditor")
    with pytest.raises(AttemptPending):
        recover_note(fleet, "bob")
    with mock.patch.object(Destination, "publish", side_effect=PowerCut), pytest.raises(PowerCut):
        client(folder, "lost").recover(folder / "out", user="carol", pin=PIN, escrow=True)
    shutil.rmtree(folder / "lost")
    (folder / "fleet" / AWAY).rename(folder / "away")
    with warnings.catch_warnings(action="ignore", category=DeviceFailed):
        recover_note(fleet, "dave")
        assert fleet.status().punctures_owed == 1
        with _cut_before_the_hsms_commit():
            recover_note(fleet, "erin")
    (folder / "away").rename(folder / "fleet" / AWAY)


def look(folder):
    fleet = client(folder)
    status = fleet.status()
    states = {each.user: (each.state, each.guesses_left) for each in status.backups}
    assert states == {
        "alice": ("stored", 2),
        "bob": ("unfinished", 2),
        "carol": ("unfinished", 2),
        "dave": ("spent", 2),
        "erin": ("unfinished", 2),
    }, states
    audits = {each.user: fleet.audit(user=each.user) for each in status.backups}
    return {
        "parameters": fleet.parameters,
        "status": vars(status) | {"caveat": None},
        "auditor": auditor_key(folder / "auditor"),
        "segments": _segments(),
    } | audits


def _segments():
    """A backup of several would be too large to keep, so this pins how one is cut and sealed."""
    sealed = stream_cipher.encrypt(new_engine(), bytes(32), [bytes(600_000)])
    return hashlib.sha256(b"".join(sealed)).hexdigest()


def increments_restore_on_a_new_device(folder):
    fleet = client(folder, "tablet")
    assert fleet.recover(folder / "out", user="alice", pin=PIN).revoked
    assert describe(folder / "out") == describe(_documents(folder / "wanted", edited=True))


def a_client_adds_an_increment(folder):
    fleet, documents = client(folder), _documents(folder / "documents", edited=True)
    (documents / "later").write_text("later")
    made = fleet.backup(documents, user="alice", pin=PIN, incremental=True)
    assert (made.files, made.parts, made.guesses_left, made.pin_changed) == (1, 3, 2, False)
    fleet.recover(folder / "out", user="alice", pin=PIN)
    assert describe(folder / "out") == describe(documents)


def a_recovery_waits_for_its_auditor(folder):
    fleet = client(folder)
    with pytest.raises(AttemptPending):
        recover_note(fleet, "bob")
    assert len(fleet.audit(user="alice", sign_as=folder / "auditor").attempts) == 2
    assert recover_note(fleet, "bob").revoked
    assert len(fleet.audit(user="bob").attempts) == 1


def an_escrow_stands_in_for_a_lost_device(folder):
    assert recover_note(client(folder, "tablet"), "carol").revoked


def punctures_are_finished_and_stay(folder):
    fleet = client(folder)
    assert recover_note(fleet, "erin").punctured == 9
    assert fleet.status(user="dave").punctures_owed == 0
    with pytest.raises(BackupSpent):
        recover_note(fleet, "dave")


def the_operator_goes_on(folder):
    fleet = client(folder)
    assert fleet.join().hsms == 10
    assert fleet.collect().collections_left == 0
    assert fleet.rotate().key_generation == 2


def make_served(folder):
    """Its slots are made in advance, and its next keys are half made."""
    sizes = {"hsms": 3, "cluster": 3, "threshold": 2, "slots": 32, "slice_slots": 8}
    parameters = Parameters.preset(**sizes, slots_per_tag=4, pin_memory_kib=32)
    fleet = Deployment.create(folder / "fleet", parameters)
    (folder / "token").write_text(issue_to_bob(folder))
    with fleet.serve(epoch_seconds=0.01) as url:
        back_up_note(Remote(url, client_dir=folder / "phone"), "alice")
    for user in ("carol", "dave", "erin"):
        back_up_note(fleet, user)
    for user in ("dave", "erin"):
        recover_note(fleet, user)
    assert fleet.status().rotating == 3
    with mock.patch.object(Provider, "run_epoch", side_effect=PowerCut), pytest.raises(PowerCut):
        recover_note(fleet, "carol")


def look_served(folder):
    fleet = Deployment(folder / "fleet")
    return {"status": vars(fleet.status()) | {"caveat": None}, "log": fleet.audit(user="dave")}


def issue_to_bob(folder):
    return Deployment(folder / "fleet").issue_token(user="bob")


def tokens_still_sign_in(folder):
    fleet, token = Deployment(folder / "fleet"), (folder / "token").read_text()
    with pytest.raises(InputError, match="already has a token"):
        issue_to_bob(folder)
    with fleet.serve(epoch_seconds=0.01) as url:
        assert recover_note(Remote(url, client_dir=folder / "phone"), "alice").revoked
        bobs = Remote(url, client_dir=folder / "laptop", token=token)
        assert back_up_note(bobs, "bob").files == 1
        with pytest.raises(Unauthorized):
            bobs.status(user="alice")


def a_queued_attempt_outlasts_a_half_made_key(folder):
    fleet = Deployment(folder / "fleet")
    assert fleet.rotate().key_generation == 1
    assert recover_note(fleet, "carol").revoked
    assert len(fleet.audit(user="carol").attempts) == 1


SAMPLES = (
    Sample(
        "safetypin",
        make,
        look,
        (
            increments_restore_on_a_new_device,
            a_client_adds_an_increment,
            a_recovery_waits_for_its_auditor,
            an_escrow_stands_in_for_a_lost_device,
            punctures_are_finished_and_stay,
            the_operator_goes_on,
        ),
    ),
    Sample(
        "safetypin-served",
        make_served,
        look_served,
        (tokens_still_sign_in, a_queued_attempt_outlasts_a_half_made_key),
    ),
)
