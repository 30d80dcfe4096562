"""The firmware's table of multiples of G, against the Python engine."""

import ctypes
import shutil
import subprocess
from contextlib import closing
from itertools import product
from pathlib import Path
from random import Random

import pytest

from pinfold.engines import new_engine
from pinfold.engines.p256 import ORDER, P
from pinfold.hardware.frames import Decoder, Frame, Status
from pinfold_backends.firmware.build import build, sources
from pinfold_backends.firmware.instance import Instance, blank_flash
from support import needs

pytestmark = pytest.mark.slow

DRIVER = Path(__file__).with_name("fixed_base_driver.c")
WINDOWS = [16**i for i in range(64)]


@pytest.fixture
def with_driver(built, tmp_path):
    """Builds the firmware with the driver in place of `pf_hsm_answer`."""

    def with_driver(target, *macros):
        built(target)
        core = shutil.copytree(sources(), tmp_path / "source") / "core"
        hsm = core / "hsm.c"
        hsm.write_text("#define pf_hsm_answer replaced\n" + hsm.read_text())
        defines = "".join(f"#define {macro}\n" for macro in macros)
        (core / "driver.c").write_text(defines + DRIVER.read_text())
        return build(target, core.parent)

    return with_driver


# The Cortex-M4 multiplies with an instruction of its own.
@pytest.fixture(params=["host-sanitized", "qemu"])
def check(request, with_driver, tmp_path):
    def check(scalars):
        assert scalars
        for at in range(0, len(scalars), 256):
            batch = scalars[at : at + 256]
            assert firmware(joined(batch)) == b"".join(new_engine().public_keys(batch))

    with closing(Instance(with_driver(request.param), blank_flash(tmp_path / "flash"))) as firmware:
        yield check


def joined(scalars):
    return b"".join(k.to_bytes(32) for k in scalars)


def drawn(count):
    dice = Random(count)
    return [dice.randrange(1, ORDER) for _ in range(count)]


def with_opposites(scalars):
    return sorted({k for s in scalars if 0 < s < ORDER for k in (s, ORDER - s)})


def test_the_ends_of_the_range_and_runs_of_ones(check):
    runs = [2**bits - 1 for bits in range(1, 256)]
    repeated = [digit * sum(WINDOWS) for digit in range(1, 15)]
    check(with_opposites([*range(1, 34), ORDER // 2, *runs, *repeated]))


def test_every_digit_in_every_window(check):
    """The firmware takes its windows from an odd scalar's bits above the lowest."""
    alone = [digit * window for window in WINDOWS for digit in range(1, 16)]
    check(alone + [2 * k + 1 for k in alone if 2 * k + 1 < ORDER])


def test_scalars_whose_last_addition_is_a_doubling(check):
    """The other windows sum to less than 16^63, so only the last term can meet them."""
    terms = [digit * WINDOWS[-1] for digit in range(1, 16, 2)]
    check(with_opposites(2 * term % ORDER for term in terms if ORDER - term < WINDOWS[-1]))


def test_batches_of_every_shape(check):
    for count in (1, 2, 15, 16, 17, 37, 255, 1024):
        check(drawn(count))
    check(drawn(1) * 20)


def test_the_field_at_carries_that_random_numbers_never_reach(built, tmp_path):
    built("host")
    library = tmp_path / "field.so"
    command = ["cc", "-O2", "-shared", "-fPIC", sources() / "core/p256_field.c", "-o", library]
    subprocess.run(command, check=True)
    field, out, dice = ctypes.CDLL(library), ctypes.create_string_buffer(32), Random(0)
    limbs = [0, 1, 2**31, 2**32 - 2, 2**32 - 1]
    patterns = [sum(dice.choice(limbs) << 32 * i for i in range(8)) % P for _ in range(150)]
    unit = pow(2**256, -1, P)
    for a, b in product([0, 1, 2, P - 2, P - 1, P // 2, 2**256 - P, *patterns], repeat=2):
        for name, result in {"add": a + b, "subtract": a - b, "multiply": a * b * unit}.items():
            field[f"pf_field_{name}"](out, a.to_bytes(32, "little"), b.to_bytes(32, "little"))
            assert int.from_bytes(out.raw, "little") == result % P, (name, a, b)


@pytest.mark.parametrize(("macros", "leaks"), [(["TAINT", "UNTAINT"], False), (["TAINT"], True)])
def test_no_branch_or_address_depends_on_a_secret(with_driver, tmp_path, macros, leaks):
    """Framing branches on the keys, so if they stay tainted, Valgrind must complain."""
    needs(shutil.which("valgrind"), "valgrind")
    image, scalars = with_driver("host", *macros), drawn(17)
    command = ["valgrind", "--quiet", "--error-exitcode=9", image, blank_flash(tmp_path / "flash")]
    request = Frame(Status.REQUEST, 1, joined(scalars)).encode()
    done = subprocess.run(command, input=request, capture_output=True, check=False)
    assert done.returncode == (9 if leaks else 0), done.stderr.decode()
    (reply,) = Decoder().feed(done.stdout)
    assert reply.payload == b"".join(new_engine().public_keys(scalars))
