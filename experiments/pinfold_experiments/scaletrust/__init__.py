"""The evaluation of ScaleTrust (section X of the paper), and its Table IV."""

from pinfold.report.experiments import Paper
from pinfold_experiments.scaletrust import (
    fig5,
    fig6,
    fig7,
    fig8,
    fig9,
    fig10,
    fig11,
    table4,
    table5,
    table6,
)
from pinfold_experiments.scaletrust.inputs import Inputs

_MODULES = table4, fig5, fig6, table5, table6, fig7, fig8, fig9, fig10, fig11

PAPER = Paper(
    name="scaletrust",
    title="Scalable and Secure Virtualization of HSM with ScaleTrust",
    inputs=Inputs,
    full={"requests": 1600, "runs": 3, "vhsms": 32, "pairs": 201},
    items=tuple(module.ITEM for module in _MODULES),
)
