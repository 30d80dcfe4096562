"""SafetyPin on each anchor's backend, and on mixtures of them."""

import json
import threading
import warnings
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from pinfold.errors import DeviceFailed, DeviceUnavailable, InputError, Refused
from pinfold.safetypin import BackupSpent, Deployment, folder
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.provider.fleet import NO_ANSWER, Fleet
from pinfold_backends.sim import SimBackend
from pinfold_backends.swtpm import SwtpmBackend
from support import pinfold, tiny
from support.devices import needs_backend, tpm_on_a_pty

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("contents")


def _back_up():
    Deployment("fleet").backup("file", user="alice", pin="0123")


def _recover():
    Deployment("fleet").recover("out", user="alice", pin="0123")
    return Path("out").read_text()


@pytest.mark.parametrize("name", ["sim", "swtpm", "tpm", "pkcs11", "firmware", "qemu"])
def test_a_backup_is_recovered_once(name, tmp_path):
    needs_backend(name)
    with ExitStack() as stack:
        setting = f":path={stack.enter_context(tpm_on_a_pty(tmp_path))}" if name == "tpm" else ""
        Deployment.create("fleet", tiny(hsms=8), backend=name + setting)
        _back_up()
        assert _recover() == "contents"
        Path("out").unlink()
        with pytest.raises(BackupSpent):
            _recover()
        assert Deployment("fleet").status().backend == name


@pytest.mark.parametrize("moment", [m.Audit, m.Prepare, m.Commit])
def test_a_mixed_fleet_outlives_a_device_killed_mid_recovery(moment, monkeypatch):
    needs_backend("swtpm")
    needs_backend("pkcs11")
    needs_backend("firmware")
    Deployment.create("fleet", tiny(cluster=24), backend="sim:4,swtpm:12,pkcs11:4,firmware:4")
    _back_up()
    connect, killed = SwtpmBackend.connect, []

    def connect_and_watch(backend, index, program):
        link, home = connect(backend, index, program), Path(f"fleet/hsms/1-swtpm/{index:04d}.swtpm")

        def watched(request):
            if not killed and isinstance(m.REQUEST.decode(request), moment):
                killed.append(index)
                backend.emulator(index).process.kill()
                backend.emulator(index).process.wait()
                home.rename("away")  # so that it stays dead
            return link(request)

        return watched

    monkeypatch.setattr(SwtpmBackend, "connect", connect_and_watch)
    with warnings.catch_warnings(record=True, action="always", category=DeviceFailed) as said:
        assert _recover() == "contents"
    (warning,) = (str(each.message) for each in said if each.category is DeviceFailed)
    assert warning.startswith(f"going on without HSM {killed[0]}: the swtpm in ")
    Path("away").rename(f"fleet/hsms/1-swtpm/{killed[0]:04d}.swtpm")
    assert Deployment("fleet").status().online == 24


def test_hsms_join_on_the_last_backend_or_on_another():
    needs_backend("swtpm")
    opened_earlier = Deployment.create("fleet", tiny())
    _back_up()
    with pytest.raises(InputError, match="absent"):
        Deployment("fleet").join(backend="tpm:path=absent")
    assert Deployment("fleet").join(backend="swtpm:2").backend == "sim:24,swtpm:2"
    assert Deployment("fleet").join().backend == "sim:24,swtpm:3"
    state = opened_earlier.join(backend="sim")
    assert (state.backend, state.online) == ("sim:24,swtpm:3,sim:1", 28)
    assert ("simulated" in state.caveat, "swtpm" in state.caveat) == (True, True)
    assert _recover() == "contents"


def test_the_commands_take_a_mixture():
    needs_backend("swtpm")
    options = ("--cluster", 8, "--slots", 64, "--backend", "sim:20,swtpm:4", "--json")
    state = json.loads(pinfold("safetypin", "init", "fleet", *options).stdout)
    assert (state["hsms"], state["backend"]) == (24, "sim:20,swtpm:4")
    Path("fleet/hsms/1-swtpm/0021.swtpm/tpm2-00.permall").write_text("damaged")
    done = pinfold("safetypin", "join", "fleet", "--backend", "sim:2", "--json")
    assert json.loads(done.stdout)["backend"] == "sim:20,swtpm:4,sim:2"
    assert done.stderr.count("warning: going on without HSM 21: the swtpm in") == 1


def test_a_server_keeps_its_tpms_to_itself():
    needs_backend("swtpm")
    pytest.importorskip("uvicorn")
    from pinfold.safetypin import Remote

    deployment = Deployment.create("fleet", tiny(), backend="sim,swtpm:4")
    with deployment.serve(epoch_seconds=0.05) as url:
        with pytest.raises(Refused, match="the server holds its swtpm HSMs"):
            deployment.status()
        remote = Remote(url, client_dir="client")
        remote.backup("file", user="alice", pin="0123")
        remote.recover("out", user="alice", pin="0123")
    assert (Path("out").read_text(), deployment.status().online) == ("contents", 24)


def test_concurrent_links_are_asked_together_and_answer_in_order():
    together, threads = threading.Barrier(4, timeout=20), {}

    def link_to(hsm):
        def link(_request):
            threads[hsm] = threading.current_thread()
            if hsm != 9:
                together.wait()
            if hsm == 2:
                raise DeviceUnavailable("unplugged")
            return b"babble" if hsm == 5 else m.REPLY.encode(m.Done())

        link.concurrent = hsm not in (7, 9)
        return link

    fleet, failures, order = Fleet(link_to), [], [7, 5, 9, 0, 2]
    fleet.on_failure = lambda hsm, cause: failures.append((hsm, cause))
    for _ in range(2):
        replies = fleet.ask_each(dict.fromkeys(order, m.Introduce()), m.Done)
        expected = [m.Done(), NO_ANSWER, m.Done(), m.Done(), NO_ANSWER]
        assert list(replies.items()) == list(zip(order, expected, strict=True))
    assert threads[7] is threads[9] is threading.current_thread()
    assert ([hsm for hsm, _ in failures], failures[1][1]) == ([5, 2], "unplugged")


@pytest.mark.parametrize(("wait", "asked"), [(0.5, [0, 1, 2, 3]), (5, [0, 2, 3]), (60, [0, 3])])
def test_an_hsm_that_is_slow_to_fail_is_skipped_for_a_while(wait, asked):
    now, heard, replies = [0], [], []

    def link(_request):
        heard.append(len(replies))
        now[0] += wait
        raise DeviceUnavailable("silent")

    fleet = Fleet(lambda _: link)
    fleet.clock = lambda: now[0]
    for pause in (29, 2, 240, 0):
        replies.append(fleet.ask(0, m.GetReport(), m.Report))
        now[0] += pause
    assert (heard, replies) == (asked, [NO_ANSWER] * 4)


@pytest.mark.filterwarnings("ignore::pinfold.errors.DeviceFailed")
@pytest.mark.parametrize("moment", [m.GetReport, m.Audit, m.Prepare, m.Commit])
def test_a_silent_hsm_costs_a_command_one_timeout_and_then_catches_up(moment, monkeypatch):
    fleet = Deployment.create("fleet", tiny(hsms=8))
    _back_up()
    connect, timeouts = SimBackend.connect, []

    def connect_and_fall_silent(backend, index, program):
        link = connect(backend, index, program)

        def silent(request):
            reply = link(request)
            if timeouts or isinstance(m.REQUEST.decode(request), moment):
                timeouts.append(60)
                raise DeviceUnavailable("silent")
            return reply

        return link if index else silent

    with monkeypatch.context() as patch:
        patch.setattr(SimBackend, "connect", connect_and_fall_silent)
        patch.setattr(folder, "time", SimpleNamespace(monotonic=lambda: sum(timeouts)))
        assert _recover() == "contents"
    assert timeouts == [60]
    assert (fleet.status().online, fleet.status().punctures_owed) == (8, 0)
    fleet.backup("file", user="bob", pin="0123")
    assert fleet.recover("bob's", user="bob", pin="0123").punctured == 8


def test_only_the_first_few_absent_hsms_are_named():
    fleet = Deployment.create("fleet", tiny())
    for path in sorted(Path("fleet/hsms").iterdir())[:8]:
        path.unlink()
    with pytest.warns(DeviceFailed) as said:
        fleet.status()
    assert [str(each.message).startswith("going on") for each in said] == [True] * 5 + [False]
