from contextlib import ExitStack, closing

import pytest

from pinfold_backends.firmware import QemuBackend
from pinfold_backends.firmware.build import build, missing_for
from pinfold_backends.firmware.instance import blank_flash
from pinfold_backends.firmware.testing import Controlled
from support import needs


@pytest.fixture
def built():
    def built(target):
        hint = QemuBackend.missing() if target.startswith("qemu") else missing_for(target)
        needs(not hint, f"a tool ({hint})")
        return build(target)

    return built


@pytest.fixture
def start(built, tmp_path):
    with ExitStack() as stack:
        yield lambda target="host-sanitized": stack.enter_context(
            closing(Controlled(built(target), blank_flash(tmp_path / f"{target}.flash")))
        )
