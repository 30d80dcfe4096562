"""A fleet of one HSM on each backend, so that its backup opens only if that HSM's state does."""

import os
from contextlib import contextmanager, nullcontext
from unittest import mock

from pinfold.hardware.registry import missing_for
from pinfold.safetypin import Deployment, Parameters
from pinfold_backends.firmware.build import build
from pinfold_backends.firmware.instance import blank_flash
from pinfold_backends.solokey import PORTS_VARIABLE
from stored.sample import Sample
from stored.samples.safetypin import back_up_note, recover_note
from support.firmware import on_a_port


@contextmanager
def _plugged_in(folder):
    """The firmware behind a pseudo-terminal, as a key would be on its port."""
    if not (flash := folder / "key.flash").exists():
        blank_flash(flash)
    with (
        on_a_port(build("host"), flash) as port,
        mock.patch.dict(os.environ, {PORTS_VARIABLE: port}),
    ):
        yield


def _sample(backend, needed, attached=nullcontext):
    def make(folder):
        parameters = Parameters.preset("paper", hsms=1, cluster=1, slots=2**9, pin_memory_kib=32)
        with attached(folder):
            fleet = Deployment.create(folder / "fleet", parameters, backend=backend)
            for user in ("alice", "bob"):
                back_up_note(fleet, user)
            recover_note(fleet, "bob")

    def look(folder):
        with attached(folder):
            fleet = Deployment(folder / "fleet")
            status, quotes = fleet.status(), fleet.quotes() if backend == "swtpm" else ()
        assert status.online == 1
        heads = [(each.attestation_key, each.digest, each.current) for each in quotes]
        return {"status": vars(status) | {"caveat": None}, "quotes": heads}

    def the_hsm_answers_and_punctures(folder):
        with attached(folder):
            assert recover_note(Deployment(folder / "fleet"), "alice").revoked

    uses = (the_hsm_answers_and_punctures,)
    return Sample(f"hsm-{backend}", make, look, uses, lambda: missing_for(needed))


SAMPLES = (
    *(_sample(backend, backend) for backend in ("firmware", "swtpm", "pkcs11")),
    _sample("solokey", "firmware", _plugged_in),
)
