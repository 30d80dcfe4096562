from contextlib import ExitStack, closing

import pytest

from pinfold_backends.firmware.instance import blank_flash
from support import firmware


@pytest.fixture
def built():
    return firmware.built


@pytest.fixture
def start(built, tmp_path):
    def start(target="host-sanitized"):
        flash = blank_flash(tmp_path / f"{target}.flash")
        return stack.enter_context(closing(firmware.Controlled(built(target), flash)))

    with ExitStack() as stack:
        yield start
