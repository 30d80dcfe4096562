"""A fleet is not set up on devices that have no room for its requests."""

import pytest

from pinfold.errors import InputError
from pinfold.hardware.link import RequestTooLarge
from pinfold.safetypin import Deployment, Parameters
from pinfold.safetypin.request_size import check_room, largest_prepare
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.devices import needs_backend

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.WeakParameters")

WIDE = tiny(hsms=3, cluster=2, quorum=2, slots=2**20, slots_per_tag=32, lazy=True)


def test_the_bound_is_a_little_over_the_longest_request_of_a_recovery():
    bed, sizes = Testbed(WIDE), []
    bed.links[:] = [lambda data, h=hsm: sizes.append(len(data)) or h(data) for hsm in bed.hsms]
    bed.backup("alice", "1", b"data")
    bed.provider.rotate()
    assert bed.recover("alice", "1") == b"data"
    assert max(sizes) < largest_prepare(WIDE) < 1.25 * max(sizes)


@pytest.mark.parametrize("preset", ["small", "paper"])
def test_a_preset_fits_the_cortex_m4_and_nothing_much_smaller(preset):
    def device(limit):
        def link(request):
            if len(request) > limit:
                raise RequestTooLarge("it", limit, len(request))

        return lambda _seat: link

    check_room(device(24_576), [0], Parameters.preset(preset))
    with pytest.raises(InputError, match="up to 23,000 bytes, and an audit"):
        check_room(device(23_000), [0], Parameters.preset(preset))


def test_init_and_join_refuse_a_device_that_is_too_small(tmp_path):
    needs_backend("qemu")
    with pytest.raises(InputError, match="HSM 2 takes requests of up to 24,576 bytes, and a rec"):
        Deployment.create(tmp_path, WIDE, backend="sim,qemu:1")
    assert b"safetypin" not in (tmp_path / "hsms/0000.hsm").read_bytes()
    fleet = Deployment.create(tmp_path, WIDE)
    assert b"safetypin" in (tmp_path / "hsms/0000.hsm").read_bytes()
    with pytest.raises(InputError, match="HSM 3 takes requests of up to 24,576 bytes"):
        fleet.join(backend="qemu")
    assert (fleet.status().hsms, fleet.status().backend) == (3, "sim")
