"""How a mixture of backends is written, and what is refused."""

from pathlib import Path

import pytest

from pinfold.errors import InputError
from pinfold.hardware.layout import Kind, Layout


def _names(layout, devices):
    return [layout.kind_of(index).name for index in range(devices)]


def test_devices_are_numbered_through_the_groups_and_one_group_may_take_the_rest():
    layout = Layout.parse("swtpm:1, sim ,pkcs11:2").fitted(5)
    assert _names(layout, 6) == ["swtpm", "sim", "sim", "pkcs11", "pkcs11", "pkcs11"]
    assert str(layout) == "swtpm:1,sim:2,pkcs11:2"
    assert str(Layout.parse("sim:5").fitted(5)) == "sim"


def test_a_new_last_device_replaces_any_that_never_joined():
    layout = Layout.parse("sim").ending_with(3, Kind("swtpm")).ending_with(4, Kind("swtpm"))
    assert str(layout) == "sim:3,swtpm:2"
    assert str(layout.ending_with(3, Kind("sim"))) == "sim"


def test_a_path_is_remembered_whole_and_kept_out_of_the_summary(tmp_path, monkeypatch):
    (here := tmp_path / "a,b:c=d 100%41").mkdir()
    monkeypatch.chdir(here)
    layout = Layout.parse("sim,tpm:1:path=pci-0:1").fitted(3)
    assert Layout.parse(str(layout)) == layout
    assert layout.kind_of(2).opener().keywords == {"path": Path(here, "pci-0:1")}
    assert layout.summary == "sim:2,tpm:1"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is not a backend"),
        ("sim:4,", "is not a backend"),
        ("sim:-4", "is not a backend"),
        ("sim:four", "is not a backend"),
        ("sim:0,swtpm:4", "at least 1"),
        ("sim,swtpm", "only one backend"),
        ("sim:3,swtpm:3", "makes 6 HSMs, but the fleet has 4"),
        ("sim,swtpm:4", "leaves a backend none"),
        ("abacus:4", "unknown backend"),
        ("tpm", "tpm:path=PATH"),
        ("tpm:path=", "one printable value"),
        ("tpm:path=a%00", "one printable value"),
        ("tpm:path=a:path=b", "one printable value"),
        ("sim:colour=red", "it has none"),
        ("pkcs11:pin=s3cret", "no setting 'pin'; it has module, token"),
        ("pkcs11;pin=s3cret", "is not a backend"),
        (None, "named by text"),
    ],
)
def test_a_bad_mixture_is_refused_with_its_cause(text, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        Layout.parse(text).fitted(4)
    assert "s3cret" not in str(caught.value)


def test_a_setting_has_its_type_when_annotations_are_strings(monkeypatch):
    def plugin(folder, indent: "int | None" = None):
        return indent

    def typed_for_checkers_only(folder: "Unimported", indent: int = 0):  # noqa: F821
        return indent

    for factory in plugin, typed_for_checkers_only:
        monkeypatch.setattr("pinfold.hardware.layout.find_backend", lambda _, f=factory: f)
        assert Layout.parse("plugin:indent=2").kind_of(0).opener()(None) == 2
