"""What the notebook on Holepunch says of its parts."""

import pytest

from pinfold.errors import InputError
from pinfold.teaching import Laptop, PuncturablePrf

FILES = {"diary": "secret", "notes": "kept"}


def found(seized):
    return {row["contents"] for row in seized.forensics().rows}


def test_a_puncture_forgets_one_value():
    prf = PuncturablePrf(3)
    before = [prf(point) for point in range(8)]
    prf.puncture(2, 2)
    assert len(set(before)) == 8
    assert [prf(point) for point in range(8)] == [*before[:2], None, *before[3:]]
    assert prf.seeds == ["00", "011", "1"]


@pytest.mark.parametrize("unsynced", ["kept", "dropped", "torn", "reordered", "only the last"])
def test_only_eraser_loses_files_in_a_power_cut(unsynced):
    def outcomes(scheme):
        deletion = Laptop(FILES, scheme).delete("diary")
        return [deletion.crash(n, unsynced).restart() for n in range(len(deletion.steps) + 1)]

    sound, ours = [FILES, {"notes": "kept"}], outcomes("holepunch")
    assert [ours[0], ours[-1]] == sound
    assert all(files in sound for files in ours)
    assert not all(files in sound for files in outcomes("eraser"))


def test_the_thief_reads_the_file_until_the_anchor_changes():
    deletion = Laptop(FILES).delete("diary")
    last = len(deletion.steps)
    assert found(deletion.crash(last - 1)) == {"secret", "kept"}
    assert found(deletion.crash(last)) == {"kept"}


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda: Laptop({}), "give 1 to 100 files"),
        (lambda: Laptop({"a/b": ""}), "no slash"),
        (lambda: Laptop(FILES, "erasor"), "did you mean eraser"),
        (lambda: Laptop(FILES).delete("dairy"), "did you mean diary"),
        (lambda: Laptop(FILES, "plain").draw_keys(), "only the keys of"),
        (lambda: Laptop(FILES).delete("diary").crash(99), "number of steps"),
        (lambda: Laptop(FILES).delete("diary").crash(1, "torm"), "did you mean torn"),
        (lambda: PuncturablePrf(3).puncture(8), "from 0 to 7"),
        (lambda: PuncturablePrf(5).draw(), "too wide"),
    ],
)
def test_a_mistake_is_named(mistake, complaint):
    with pytest.raises(InputError, match=complaint):
        mistake()
