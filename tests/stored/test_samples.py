"""Every release's samples open whole, and between them they hold every stored `Format`."""

import tarfile
import warnings
from contextlib import contextmanager
from unittest import mock

import pytest

from pinfold.cks import client
from pinfold.errors import PinfoldError
from pinfold.hardware.enclave import image, trust
from pinfold.hardware.enclave.home import IMAGE
from pinfold.holepunch import original
from pinfold.larch import refresh
from pinfold.larch.client import journal, resharing, totp
from pinfold.larch.log import devices
from pinfold.safetypin import envelope
from pinfold.safetypin.client import backup, escrow
from pinfold.safetypin.provider import shelf
from pinfold.scaletrust import session
from stored.records import stored_formats
from stored.sample import CURRENT
from stored.samples import SAMPLES
from stored.steps import ARCHIVES, STEPS, formats_read

FORMATS = stored_formats()
# These are reached only by way of another record, which must be refused in their stead.
HELD_IN = {
    envelope.INNER: (shelf.ITEM, shelf._ESCROW),
    backup.CONTENTS: (shelf.ITEM,),
    escrow.SAVED: (shelf._ESCROW,),
    resharing._LETTER: (devices._LETTERS,),
    refresh.REFRESH: (devices._LETTERS,),
}
CACHES = {totp.PREPARED, original._PLACE}  # made afresh if they cannot be read
PASSED_OVER = {journal.ENTRY}  # and kept, so that an older device works beside a newer
REFUSED = [form for form in FORMATS if form not in {*HELD_IN, *CACHES, *PASSED_OVER}]


def readers():
    """For each format that this release's samples hold, the step that reaches it soonest."""
    found = {}
    for step in (step for step in STEPS if step.release == CURRENT):
        for form, place in formats_read(step).items():
            if form not in found or place < formats_read(found[form])[form]:
                found[form] = step
    return found


@contextmanager
def heard():
    """Collects an error of Pinfold's, and every warning."""
    said = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            yield said
        except PinfoldError as error:
            said.append(str(error))
        said += [str(each.message) for each in caught]


def marked(step):
    return pytest.param(step, id=str(step), marks=getattr(step.use, "pytestmark", ()))


def test_this_release_has_every_sample():
    lacking = [name for name, sample in SAMPLES.items() if not sample.archive(CURRENT).exists()]
    assert not lacking, f"run: python tests/stored/make.py {' '.join(lacking)}"


def test_the_enclave_of_every_sample_is_still_trusted():
    found = {}
    for path in ARCHIVES:
        with tarfile.open(path) as archive:
            for entry in (each for each in archive if each.name.endswith(IMAGE)):
                found[image.measure(archive.extractfile(entry).read()).hex()] = path
    assert found
    for measurement, path in found.items():
        listed = trust.released(client.PROGRAM) | trust.released(session.PROGRAM)
        assert measurement in listed, f"released.txt has lost the enclave of {path}"


@pytest.mark.parametrize("step", [marked(step) for step in STEPS])
def test_a_sample_opens_whole_and_stays_in_use(step):
    formats_read(step)


@pytest.mark.slow
def test_every_stored_format_is_in_a_sample():
    read = {form for step in STEPS for form in formats_read(step)}
    assert [form.name for form in FORMATS if form not in read | {totp.PREPARED}] == []


@pytest.mark.slow
@pytest.mark.parametrize("form", REFUSED, ids=lambda form: form.name)
def test_an_older_pinfold_refuses_a_newer_record_by_name(form):
    step = readers()[form]
    with mock.patch.object(form, "version", form.version - 1), heard() as said:
        step.run()
    refusal = f"the {form.name} is in format {form.version}, newer than the format"
    assert any(refusal in line for line in said), said


@pytest.mark.parametrize("inner", HELD_IN, ids=lambda form: form.name)
def test_a_record_is_as_new_as_any_that_it_holds(inner):
    assert all(outer.version >= inner.version for outer in HELD_IN[inner])
