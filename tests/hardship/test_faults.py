"""A quick test of each rule that the whole matrix holds the commands to."""

import os
import pty
import signal
import subprocess
import sys
import time
from importlib import import_module

import pytest

from hardship import trials
from hardship.processes import Fork, command, interrupt
from hardship.table import ROWS
from hardship.worlds import SPELLINGS
from pinfold.cli import interrupts
from pinfold.cli.main import main
from pinfold.common.files import write_durably
from pinfold.common.tables import write_lines
from pinfold.errors import InputError
from pinfold.hardware import lone_anchor
from pinfold.scaletrust import tenant_file
from pinfold.scaletrust.tenant_file import Contents


@pytest.fixture
def trial(disk, copies):
    def of(name, spelling=SPELLINGS[0]):
        return trials.Trial(next(row for row in ROWS if row.name == name), spelling, disk, copies)

    return of


def run(folder, line, typed="", **how):
    return Fork(folder, command(line.split()), typed, **how).finish()


def test_a_result_that_is_lost_is_an_error_once_the_work_is_done(trial, full_file):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        for stdout in (False, full_file, broken):
            trials.lost_output(trial("safetypin auditor-key"), stdout)


def test_a_server_that_cannot_say_where_it_is_stops(trial):
    trials.lost_output(trial("cks serve-time"), False)


def test_without_standard_error_no_message_joins_the_results():
    line = ["sh", "-c", '"$0" -m pinfold no-such-command 2>&-', sys.executable]
    done = subprocess.run(line, capture_output=True, check=False)
    assert (done.returncode, done.stdout) == (2, b"")


def test_ctrl_c_while_the_commands_load():
    script = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda e, a: e == "import" and a[0] == "typer" and os.kill(os.getpid(), 2))
from pinfold.cli.main import main
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (130, b"interrupted\n")


@pytest.mark.parametrize(("key", "status"), [(b"\x03", 130), (b"\x04", 1), (b"n\n", 1)])
def test_a_question_can_be_left_unanswered(tmp_path, key, status):
    keyboard, terminal = pty.openpty()

    def job():
        os.dup2(os.open(os.ttyname(terminal), os.O_RDWR), 0)  # which also makes it the session's
        sys.argv = ["pinfold", "cks", "delete-key", "store", "--user", "u", "--key", "k"]
        main()

    asking = Fork(tmp_path, job)
    while "Go on?" not in asking.read(1) + asking.read(2):
        time.sleep(0.01)
    os.write(keyboard, key)
    done = asking.finish()
    os.close(keyboard), os.close(terminal)
    last = "interrupted" if status == 130 else "error: nothing was changed"
    assert (done.status, done.said.endswith(f"{last}\n")) == (status, True), done.said


def test_ctrl_c_is_not_lost_in_a_finaliser_and_a_second_does_not_stop_the_tidying(tmp_path):
    class Doomed:
        def __del__(self):
            interrupt()

    def job():
        with pytest.raises(KeyboardInterrupt), interrupts.unwinding():  # noqa: PT012
            try:
                Doomed()
                time.sleep(60)
            finally:
                interrupt()
                print("tidied")

    done = Fork(tmp_path, job).finish()
    assert (done.status, done.out, done.said) == (0, "tidied\n", "")


def test_sigterm_leaves_no_half_made_store(tmp_path):
    line = "holepunch init store --anchor-dir anchor"
    done = run(tmp_path, line, "pw\n", fault=lambda: os.kill(os.getpid(), signal.SIGTERM), at=12)
    assert (done.status, list(tmp_path.glob("*/*"))) == (143, [])


def test_a_lock_that_a_setup_left_is_not_in_the_way_but_a_store_is(tmp_path):
    folders = tmp_path / "store", tmp_path / "anchor"
    for folder in folders:
        folder.mkdir()
        (folder / "lock").touch()
    assert run(tmp_path, "holepunch init store --anchor-dir anchor", "pw\n").status == 0
    with pytest.raises(InputError, match="not empty"), lone_anchor.all_or_nothing(*folders, "sim"):
        pass
    assert run(tmp_path, "holepunch status store").status == 0


def test_writing_a_file_spares_its_neighbours_and_takes_the_longest_name(tmp_path):
    (tmp_path / "out.partial").write_text("a user's")
    for name in ("out", "n" * 255):
        write_durably(tmp_path / name, [b"new"])
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["a user's", "new", "new"]


def test_a_table_is_written_whole_or_not_at_all(disk):
    disk.clear()
    write_lines(path := disk.root / "table.csv", ["a"], [[1]])
    disk.fill()
    with pytest.raises(OSError, match=r"No space.*table\.csv"):
        write_lines(path, ["a"], [[2]] * 10_000)
    assert (path.read_text(), list(disk.root.glob(".*"))) == ("a\n1\n", [])


@pytest.mark.parametrize("name", ["holepunch init", "cks init", "larch enroll"])
def test_a_path_that_cannot_be_remembered_is_refused_first(trial, name):
    trials.odd_paths(trial(name, "bytes"))


def test_a_bad_disk_is_a_refusal_and_is_found_before_a_key_is_used(disk):
    disk.clear()
    line = "cks sign no-store ballast --user u --key k --out signature"
    with disk.read_only():
        trials.says_why(run(disk.root, line), 1, "signature: Read-only")
    disk.fill()
    trials.says_why(run(disk.root, line), 1, "signature: No space")


def test_a_path_that_is_too_long_for_sqlite_is_named_as_that(tmp_path):
    (folder := tmp_path / ("d" * 255)).mkdir()
    line = f"larch enroll vault --log {folder}/{'e' * 255}"
    trials.says_why(run(tmp_path, line), 2, "path of over 504 bytes")
    assert not (tmp_path / "vault").exists()


def test_a_report_finds_a_bad_disk_before_it_starts(disk):
    import_module("pinfold.report.files")  # or Matplotlib would want its cache on that disk
    disk.clear()
    line = "reproduce safetypin/table2 --out new/report"
    with disk.read_only():
        assert run(disk.root, line).said == "error: new: Read-only file system\n"
    assert run(disk.root, line).said.startswith("Reproducing safetypin\nWrote ")


def test_a_tenants_file_may_have_the_longest_name_and_is_never_half_made(disk):
    disk.clear()
    path, contents = disk.root / ("t" * 255), Contents(1, "", bytes(8), bytes(32), {})
    disk.fill()
    with pytest.raises(OSError, match="No space"):
        tenant_file.create(path, contents)
    disk.relieve()
    tenant_file.create(path, contents)
    with tenant_file.changing(path) as found:
        assert found == contents
