"""The evaluation of Holepunch (sections 5 and 6 of the paper)."""

from pinfold.report.experiments import Paper
from pinfold_experiments.holepunch import crashes, fig6, growth, ios, table1, text
from pinfold_experiments.holepunch.inputs import Inputs

PAPER = Paper(
    name="holepunch",
    title="Holepunch: Fast, Secure File Deletion with Crash Consistency",
    inputs=Inputs,
    full={"files": 2**14, "mounts": True, "share_of_cuts": 1},
    items=tuple(module.ITEM for module in (fig6, table1, ios, growth, crashes, text)),
)
