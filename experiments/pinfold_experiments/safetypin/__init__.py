"""The evaluation of SafetyPin (section 9 of the paper)."""

from pinfold.report.experiments import Paper
from pinfold_experiments.safetypin import (
    age,
    burst,
    fig8,
    fig9,
    fig10,
    fig11,
    fig12,
    fig13,
    fig13_full,
    instructions,
    table2,
    table7,
    table14,
    text,
)
from pinfold_experiments.safetypin.inputs import Inputs
from pinfold_experiments.safetypin.measured import with_measurements
from pinfold_experiments.safetypin.stand_in import naming_the_device

PAPER = Paper(
    name="safetypin",
    title="SafetyPin: Encrypted Backups with Human-Memorable Secrets",
    inputs=Inputs,
    full={"replications": 16, "effort": 4, "instructions": True},
    items=tuple(
        with_measurements(naming_the_device(module.ITEM))
        for module in (
            fig8,
            fig9,
            fig10,
            fig11,
            fig12,
            fig13,
            table2,
            table7,
            table14,
            text,
            fig13_full,
            burst,
            age,
            instructions,
        )
    ),
)
