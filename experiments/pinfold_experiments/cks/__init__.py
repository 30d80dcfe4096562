"""The evaluation of the Cloud Key Store: section 6.2 of the paper, and its Table 2."""

from pinfold.report.experiments import Paper
from pinfold_experiments.cks import latency, memory, table2, throughput
from pinfold_experiments.cks.inputs import Inputs

PAPER = Paper(
    name="cks",
    title="Keys in the Clouds: Auditable Multi-device Access to Cryptographic Credentials",
    inputs=Inputs,
    full={"runs": 10, "operations": 10_000, "users": 100_000},
    items=tuple(module.ITEM for module in (throughput, memory, latency, table2)),
)
