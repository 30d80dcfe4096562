"""The `solokey` backend, on emulated keys and on the C firmware, behind ptys."""

import warnings
from contextlib import ExitStack, closing

import pytest
import serial

from pinfold.common import randomness
from pinfold.engines import new_engine
from pinfold.errors import DeviceFailed, DeviceUnavailable, InputError
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.discovery import Attached
from pinfold.hardware.pseudo_terminal import serve_bytes_on_pty, serve_on_pty
from pinfold.safetypin import BackupSpent, Deployment
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
from pinfold.safetypin.published.twin import Twin
from pinfold_backends import solokey
from pinfold_backends.firmware.instance import blank_flash
from pinfold_backends.solokey import PORTS_VARIABLE, SoloKeyBackend
from support import pinfold, tiny
from support.firmware import built, on_a_port

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.errors.WeakParameters")

GET_REPORT = m.REQUEST.encode(m.GetReport())


class Hub:
    """Keys whose flash outlasts being unplugged."""

    def __init__(self, monkeypatch):
        self.anchors = [MemoryAnchor() for _ in range(7)]
        self.ports, self.asked = [], []
        self._monkeypatch, self._plugged = monkeypatch, ExitStack()

    def plug(self, keys, *others):
        """Unplugs everything first, so that the ports are dealt out anew."""
        self.close()
        served = [*others, *(serve_on_pty(self.boot(key)) for key in keys)]
        self.ports = [self._plugged.enter_context(each) for each in served]
        self._monkeypatch.setenv(PORTS_VARIABLE, " ".join(self.ports))

    def close(self):
        self._plugged.close()

    def flash(self):
        return [dict(anchor.records) for anchor in self.anchors]

    def boot(self, key):
        hsm = Hsm(Device(self.anchors[key], new_engine(), randomness.system))
        return lambda request: self.asked.append(key) or hsm(request)


@pytest.fixture
def hub(monkeypatch):
    with closing(Hub(monkeypatch)) as hub:
        hub.plug(range(6))
        yield hub


def create(path, **changes):
    parameters = tiny(hsms=6, cluster=4, quorum=5, **changes)
    return Deployment.create(path, parameters, backend="solokey")


@pytest.mark.parametrize("lazy", [False, True])
def test_a_backup_outlasts_a_rotation_swapped_ports_and_a_lost_key(hub, tmp_path, lazy):
    fleet = create(tmp_path / "fleet", lazy=lazy)
    (tmp_path / "file").write_bytes(b"contents")
    fleet.backup(tmp_path / "file", user="alice", pin="0123")
    fleet.rotate()
    hub.plug([6, 4, 0, 5, 1, 3])  # a blank one in place of key 2
    with pytest.warns(UserWarning, match=r"HSM 2: the key \w+ is not found: .* is blank"):
        fleet.recover(user="alice", pin="0123", out=tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == b"contents"
    assert not hub.anchors[6].records


def test_the_c_firmware_holds_a_backup_across_a_power_cut_and_swapped_ports(hub, tmp_path):
    flashes = [blank_flash(tmp_path / f"{key}.flash") for key in range(6)]
    hub.plug([], *(on_a_port(built("host"), flash) for flash in flashes))
    fleet = create(tmp_path / "fleet")
    (tmp_path / "file").write_bytes(b"contents")
    fleet.backup(tmp_path / "file", user="alice", pin="0123")
    hub.plug([], *(on_a_port(built("host"), flash) for flash in reversed(flashes)))
    assert fleet.recover(user="alice", pin="0123", out=tmp_path / "out").punctured == 4
    assert ((tmp_path / "out").read_bytes(), fleet.status().online) == (b"contents", 6)
    with pytest.raises(BackupSpent):
        fleet.recover(user="alice", pin="0123", out=tmp_path / "again")


def test_a_key_that_moves_while_the_backend_is_open_is_followed(hub, tmp_path):
    create(tmp_path / "fleet")
    before = hub.flash()
    with closing(SoloKeyBackend(tmp_path / "fleet" / "hsms")) as backend:
        link = backend.connect(0, None)
        link(GET_REPORT)
        hub.plug(reversed(range(6)))
        for index in range(6):
            with pytest.raises(DeviceUnavailable, match="unplugged"):
                backend.connect(index, None)(GET_REPORT)
        link(GET_REPORT)
    assert hub.asked[-1] == 0
    assert hub.flash() == before


def test_a_key_in_use_is_left_as_it_is_and_a_blank_one_joins(hub, tmp_path):
    fleet = create(tmp_path / "fleet")
    before = hub.flash()
    with pytest.raises(DeviceUnavailable, match=r"in use by another deployment.*3 more ports"):
        create(tmp_path / "second")
    with pytest.raises(DeviceUnavailable, match="no blank key for HSM 6: no other key"):
        fleet.join()
    assert hub.flash() == before
    hub.plug(reversed(range(7)))
    fleet.join()
    assert hub.anchors[6].records


@pytest.mark.parametrize(
    ("device", "cause"),
    [
        (lambda: on_pty(SerialTwin(Twin())), "runs the published firmware, which is insecure"),
        (lambda: serve_bytes_on_pty(lambda _: b""), "silent"),
        (lambda: serve_bytes_on_pty(lambda _: b"login: "), "no reply"),
        (lambda: serve_on_pty(lambda _: b"\1\xc1"), "does not answer as Pinfold's firmware"),
        (lambda: serve_on_pty(lambda _: m.REPLY.encode(m.Refusal(m.Reason.RETIRED))), "has left"),
        (lambda: serve_on_pty(lambda _: m.REPLY.encode(m.Done())), "does not answer as"),
    ],
)
def test_a_key_of_no_use_is_refused_with_the_reason(hub, tmp_path, device, cause):
    hub.plug([], device())
    with (
        closing(SoloKeyBackend(tmp_path, timeout=1)) as backend,
        pytest.raises(DeviceUnavailable, match=f"{hub.ports[0]} .*{cause}"),
    ):
        backend.provision(0)


@pytest.mark.filterwarnings("ignore::pinfold.safetypin.RosterChurn")
def test_a_departure_whose_reply_was_lost_is_finished_by_the_operator(hub, tmp_path, monkeypatch):
    fleet, exchange = create(tmp_path / "fleet"), SoloKeyBackend.exchange

    def lossy(backend, index, request):
        reply = exchange(backend, index, request)
        if isinstance(m.REQUEST.decode(request), m.Retire):
            raise DeviceUnavailable("the reply was lost")
        return reply

    def kept():
        with closing(SqliteStore(Folder(tmp_path / "fleet").database)) as store:
            return [bool(list(store.keys(prefix))) for prefix in ("leaving/", "key/0/", "key/1/")]

    monkeypatch.setattr(SoloKeyBackend, "exchange", lossy)
    with pytest.warns(DeviceFailed, match="the reply was lost"):
        fleet.leave([0])
    for other in (1, 6, -1):
        with (
            pytest.warns(DeviceFailed, match="must be reflashed.*`leave 0 --forget`"),
            pytest.raises(InputError, match=f"HSM {other} has not left"),
        ):
            fleet.forget([0, other])
    assert kept() == [True, True, True]
    assert pinfold("safetypin", "leave", tmp_path / "fleet", 0, "--forget").returncode == 0
    assert kept() == [False, False, True]
    with warnings.catch_warnings(action="error", category=DeviceFailed):
        assert fleet.status().online == 5


def test_a_recorded_answer_does_not_pass_for_a_key(hub, tmp_path):
    create(tmp_path / "fleet")
    recorded = hub.boot(0)(m.REQUEST.encode(m.Identify(bytes(32))))
    hub.plug([], serve_on_pty(lambda _: recorded))
    with (
        closing(SoloKeyBackend(tmp_path / "fleet" / "hsms")) as backend,
        pytest.raises(DeviceUnavailable, match="cannot prove that it holds its key"),
    ):
        backend.connect(0, None)(GET_REPORT)


def test_keys_are_found_by_usb_id_and_a_busy_one_is_passed_over(hub, tmp_path, monkeypatch):
    monkeypatch.delenv(PORTS_VARIABLE)
    found = [Attached(port, None, "Solo", "the same") for port in hub.ports[:2]]
    monkeypatch.setattr(solokey, "serial_keys", lambda: found)
    with serial.Serial(hub.ports[0], exclusive=True), closing(SoloKeyBackend(tmp_path)) as backend:
        backend.provision(0)
        with pytest.raises(DeviceUnavailable, match=f"{hub.ports[0]} is busy"):
            backend.provision(1)
    assert set(hub.asked) == {1}


def test_a_timeout_must_be_positive(tmp_path):
    with pytest.raises(InputError, match="timeout"):
        SoloKeyBackend(tmp_path, timeout=0)
