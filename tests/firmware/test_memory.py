"""What a debugger finds in the Cortex-M4's memory, and what follows if it changes the flash."""

import socket
import subprocess
from contextlib import chdir, closing, contextmanager

import pytest

from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable
from pinfold.primitives import key_tree
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.hsm.key_maker import slot_secret
from pinfold.safetypin.hsm.state import RECORD, STATE
from pinfold.safetypin.testbed import Testbed
from pinfold_backends.firmware.instance import FLASH_SIZE, blank_flash
from pinfold_backends.firmware.testing import Controlled
from support import flip, tiny

STACK = 16 * 1024
CALLERS = 1024  # at the top of the stack, for the board and the framing
PAINT = b"\xa5"
PAGE, PAGE_HEADER = FLASH_SIZE // 2, 16


class Debugged(Controlled):
    """An image under QEMU, whose memory is reached through GDB's remote protocol."""

    def __init__(self, image, flash):
        super().__init__(image, flash)
        listed = subprocess.check_output(["arm-none-eabi-nm", "--defined-only", image], text=True)
        self.symbols = {name: int(at, 16) for at, _, name in map(str.split, listed.splitlines())}

    def read(self, address, size):
        with self._paused() as ask:
            pieces = (f"m{address + at:x},{min(1024, size - at):x}" for at in range(0, size, 1024))
            return bytes.fromhex("".join(map(ask, pieces)))

    def write(self, address, data):
        with self._paused() as ask:
            for at in range(0, len(data), 1024):
                piece = data[at : at + 1024]
                assert ask(f"M{address + at:x},{len(piece):x}:{piece.hex()}") == "OK"

    def _command(self):
        return [*super()._command(), "-gdb", "unix:gdb,server=on,wait=off"]

    @contextmanager
    def _paused(self):
        def receive():
            packet = b""
            while packet[-3:-2] != b"#":
                byte = stream.read(1)
                assert byte, "QEMU has gone"
                packet += byte
            return packet[packet.index(b"$") + 1 : -3].decode()

        def ask(command):
            port.sendall(f"+${command}#{sum(command.encode()) % 256:02x}".encode())
            return receive()

        with socket.socket(socket.AF_UNIX) as port, port.makefile("rb") as stream:
            port.settimeout(60)
            with chdir(self.flash.parent):  # the whole path may be too long for a socket
                port.connect("gdb")
            receive()  # QEMU says that it has stopped
            yield ask
            assert ask("D") == "OK"


@pytest.fixture
def enrolled(built, start, tmp_path):
    """A fleet, and a copy of its first HSM that has just booted."""

    def enrolled(target, *, lazy=False):
        sizes = {"hsms": 3, "cluster": 3, "slots": 32, "slots_per_tag": 2, "slice_slots": 32}
        bed, loader = Testbed(tiny(**sizes, lazy=lazy)), start()
        loader.load(bed.anchors[0].records)
        flash = blank_flash(tmp_path / "flash")
        flash.write_bytes(loader.flash.read_bytes())
        return bed, closing(Debugged(built(target), flash))

    return enrolled


def live_page(flash):
    return 0 if flash[:PAGE].strip(b"\xff") else PAGE


def stored_state(firmware):
    flash = firmware.flash.read_bytes()
    page = flash[live_page(flash) :]
    return STATE.load(page[PAGE_HEADER:][: int.from_bytes(page[8:12])])


def secrets_of(state):
    engine, slots, own = new_engine(), range(state.parameters.slots), state.secrets
    yield from (own.encryption, own.signing, own.log, own.audit)
    for root in (*state.keys.kept, state.keys.next_root):
        yield root.secret
        if root.original:
            paths = key_tree.Paths(engine, state.parameters.depth, root, slots, {}, derive=True)
            for leaf in map(paths.leaf_key, slots):
                yield from (leaf, slot_secret(engine, leaf).to_bytes(32))


def found_in(memory, secrets):
    """Even eight bytes of one, in either order."""
    pieces = (secret[at : at + 8] for secret in secrets for at in range(0, len(secret), 8))
    return [piece for piece in pieces if piece in memory or piece[::-1] in memory]


def test_boot_leaves_no_secret_on_the_stack(enrolled):
    _, copy = enrolled("qemu")
    with copy as firmware:
        with pytest.raises(DeviceUnavailable, match="does not support"):
            firmware.dump()  # it has booted, and no request's wipe has run
        top, secrets = firmware.symbols["stack_top"], list(secrets_of(stored_state(firmware)))
        assert found_in(firmware.read(firmware.symbols["pf_state"], 512), secrets)
        assert not found_in(firmware.read(top - STACK, STACK), secrets)


@pytest.mark.parametrize("lazy", [False, True])
def test_requests_leave_no_secret_on_the_stack(enrolled, lazy):
    bed, copy = enrolled("qemu", lazy=lazy)
    secrets, seen = set(), []

    def watched(request):
        firmware.write(bottom, PAINT * (STACK - CALLERS))
        reply = firmware(request)
        secrets.update(secrets_of(stored_state(firmware)))
        seen.append((type(m.REQUEST.decode(request)), firmware.read(bottom, STACK)))
        return reply

    with copy as firmware:
        firmware(m.REQUEST.encode(m.GetReport()))
        bottom, bed.links[0] = firmware.symbols["stack_top"] - STACK, watched
        secrets.update(secrets_of(stored_state(firmware)))
        bed.provider.rotate()
        bed.backup("alice", "1", b"data")
        assert bed.recover("alice", "1") == b"data"

    assert {m.DeriveKeys if lazy else m.MakeSlots, m.Prepare, m.Commit} <= dict(seen).keys()
    for kind, stack in seen:
        assert not found_in(stack, secrets), kind
        assert stack.startswith(PAINT * 256), kind
        # Below what it clears, the wipe leaves its own few words.
        assert not any(stack.lstrip(PAINT)[32:-CALLERS]), kind


def make_slots(firmware, records):
    generation = STATE.load(records[RECORD]).keys.next_generation
    assert isinstance(
        m.REPLY.decode(firmware(m.REQUEST.encode(m.MakeSlots(generation, 0)))), m.Slice
    )


def only_write(firmware, records):
    firmware.load(records)


@pytest.mark.parametrize("use", [make_slots, only_write])
def test_a_page_that_is_damaged_after_boot_halts_the_hsm(enrolled, use):
    bed, copy = enrolled("qemu-test")
    with copy as firmware:
        use(firmware, bed.anchors[0].records)
        before = firmware.flash.read_bytes()
        at = live_page(before) + PAGE_HEADER + 100
        firmware.write(firmware.symbols["flash"], flip(before, at))
        with pytest.raises(DeviceUnavailable):
            use(firmware, bed.anchors[0].records)
        assert firmware.flash.read_bytes() == before
