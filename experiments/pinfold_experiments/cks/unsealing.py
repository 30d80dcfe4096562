"""Opening a store's database from outside its enclave, which SGX would prevent."""

from pinfold.cks.testbed import Machine
from pinfold.common import randomness
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.enclave.journal import Journal, Table
from pinfold.hardware.enclave.platform import AnchorPlatform


def unsealed(machine: Machine, anchor: FullAnchor | None = None) -> Table:
    """Each account's row, by the sealing key that the host can derive from an anchor."""
    machine.restart()
    platform = AnchorPlatform(anchor or machine.anchor, machine.measurement)
    journal = Journal(platform, machine.services, randomness.system)
    journal.load()
    return journal.table
