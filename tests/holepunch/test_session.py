"""When a session commits, and whom it lets in."""

import errno
import os

import pytest

from holepunch.stores import create


def test_nothing_runs_inside_an_operation(tmp_path):
    """As the finalizer of a file that was left open would try to."""
    with create(tmp_path) as volume:
        with volume.session, pytest.raises(OSError, match=os.strerror(errno.EDEADLK)):
            volume.mkdir("inside")
        volume.mkdir("after")
        assert volume.listdir() == ["after"]


def test_ends_of_grace_wait_for_a_batch(tmp_path):
    with create(tmp_path, grace_seconds=1e-6) as volume, volume.session as system:
        session = volume.session
        for name in (b"first", b"second"):
            system.names.make(1, name, 0o100644, (0, 0))
        system.names.remove(1, b"first", directory=False)
        assert session._seconds_to_work() <= 0
        session._sync()
        system.names.remove(1, b"second", directory=False)
        assert session._seconds_to_work() > 0
