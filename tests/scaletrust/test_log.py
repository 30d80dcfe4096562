import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.commands import HANDLES_USED, F
from pinfold.scaletrust.hsm.log_formats import FORMATS, Entry
from support import flip

KEY = bytes(32)
HANDLE = st.integers(1, 2**40)


@st.composite
def entries(draw):
    function = draw(st.sampled_from([each for each in F if each != F.EXTERNAL_LOG]))
    used = tuple(draw(HANDLE) for _ in range(HANDLES_USED[function]))
    made, code = tuple(draw(st.lists(HANDLE, max_size=3))), draw(st.integers(0, 2**32 - 1))
    return Entry(draw(HANDLE), draw(HANDLE), function, code, used, made, "", b"a" * 16, b"b" * 16)


@given(entries())
def test_each_format_reads_what_it_writes(entry):
    assert FORMATS["digests"].read(FORMATS["digests"].write(entry)) == entry
    without_digests = entry._replace(asked=None, answered=None)
    assert FORMATS["luna"].read(FORMATS["luna"].write(entry)) == without_digests


def test_lunas_handles_are_told_apart_by_the_function():
    line = (
        "7,26/01/01 00:00:00,S/N 1 session 3 Access 9:0 operation LUNA_UNWRAP_KEY "
        "returned RC_OK(0x00000000) (unwrapped/unwrapping key handles=12/5)"
    )
    assert FORMATS["luna"].read(line) == Entry(7, 3, F.UNWRAP_KEY, 0, used=(5,), made=(12,))


@pytest.fixture
def lines(tmp_path):
    (tmp_path / "log").touch()
    for _ in range(3):
        log = chain.LogFile(tmp_path / "log", KEY, FORMATS["digests"])
        log.append(Entry(log.count + 1, 1, F.POWER_ON))
    return log.read(0).splitlines(keepends=True)


def test_the_chain_holds_across_restarts_and_breaks_with_any_change(lines):
    whole = b"".join(lines)
    assert chain.holds(KEY, chain.FIRST_MAC, whole)
    changed = [flip(whole, at) for at in range(len(whole))]
    changed += [b"".join(lines[at] for at in order) for order in ([0, 2], [1, 2], [0, 1, 1, 2])]
    assert not any(chain.holds(KEY, chain.FIRST_MAC, each) for each in changed)
    assert not chain.holds(flip(KEY), chain.FIRST_MAC, whole)
