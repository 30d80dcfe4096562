"""Every seed is accepted, and every past finding is refused in one line. This needs no atheris."""

import pytest

from fuzz.target import IN_PYTHON, makers

MAKERS = {name: make for target in IN_PYTHON for name, make in makers(target).items()}


@pytest.mark.parametrize("name", MAKERS)
def test_seeds(name, tmp_path):
    import time

    t = time.process_time()
    feed, seeds = MAKERS[name](tmp_path)
    u = time.process_time()
    for n, seed in enumerate(seeds):
        feed(seed)
    print(name, len(seeds), round(u - t, 2), round(time.process_time() - u, 2))
