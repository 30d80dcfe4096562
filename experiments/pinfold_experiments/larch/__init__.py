"""The evaluation of Larch (section 8 of the paper), and its Figure 10."""

from pinfold.report.experiments import Paper
from pinfold_experiments.larch import fig3, fig4, fig5, fig10, table6, text
from pinfold_experiments.larch.inputs import Inputs

PAPER = Paper(
    name="larch",
    title="Accountable authentication with privacy protection: "
    "The Larch system for universal login",
    inputs=Inputs,
    full={"runs": 15, "logins": 7_500},
    items=tuple(module.ITEM for module in (fig3, fig4, fig5, table6, fig10, text)),
)
