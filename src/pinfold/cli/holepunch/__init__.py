"""`pinfold holepunch`. Each command imports what it needs, so that --help stays quick."""

from pinfold.cli.groups import group
from pinfold.cli.holepunch import deletion, evidence, mounting, upkeep

app = group(
    upkeep.init,
    mounting.mount,
    mounting.unmount,
    deletion.status,
    deletion.sync,
    deletion.undelete,
    upkeep.fsck,
    upkeep.change_password,
    upkeep.release,
    evidence.forensics,
    evidence.crash_test,
)
