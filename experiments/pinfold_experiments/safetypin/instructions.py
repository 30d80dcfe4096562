"""A check on the meter: each request's instructions on a Cortex-M4, beside what it predicts."""

from dataclasses import replace

from matplotlib.figure import Figure

from pinfold.hardware.operations import Operation
from pinfold.hardware.registry import missing_for
from pinfold.hardware.targets import open_target
from pinfold.models import metering
from pinfold.models.devices import STAND_INS, Rates
from pinfold.models.measuring import commands, operations
from pinfold.models.measuring.commands import Command
from pinfold.models.measuring.profile import ROWS
from pinfold.models.workload import LOG_ENTRIES
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row
from pinfold.report.style import draw_table
from pinfold_experiments.safetypin.fig10 import PUBLISHED_TOTAL
from pinfold_experiments.safetypin.inputs import Inputs

_ASSUMED = {name: stand_in for name, stand_in in STAND_INS.items() if name != "transfer"}
_METER, _MODEL = "the meter (modelled)", "assumed by the model"
_HINT = "Run `pinfold reproduce safetypin/instructions`, or add --instructions."
_NODE_AES, _NODE_GHASH = 4, 3  # the blocks metered for sealing 32 bytes

_UNMETERED = "Parsing, checksums, copying, clearing the stack and writing flash are not metered."
_SIGNS = "ECDSA has an inversion that is not metered."
_CAUSES = {
    "Generate": "The Python HSM makes its BLS public key here, and the C makes it in Introduce.",
    "Introduce": "The C makes its BLS public key here, and the Python HSM makes it in Generate.",
    "Identify": _SIGNS,
    "Activate": _SIGNS,
    "DeriveKeys": _SIGNS,
    "DeriveBlocks": "To save memory the C derives each node twice, and the Python HSM once.",
    "Accept": "The two pairings of a check share one final exponentiation, and are metered whole.",
    "Prepare": "To save memory the C decrypts each node twice, and the Python HSM once.",
}
_RECOVERY = ("Decrypt", "Prepare", "Commit")


def compute(inputs: Inputs) -> Findings:
    rows: list[Row] = [
        {"kind": "modelled", "operation": name, "of": other, "share": 1 / times}
        for name, (other, times) in _ASSUMED.items()
    ]
    wanted, campaign = inputs.instructions, inputs.backend
    on_qemu = campaign is not None and "qemu" in campaign.rig.names
    if hint := missing_for("qemu") if wanted or on_qemu else _HINT:
        what = "Each request's instructions, against the meter"
        return Findings(rows, [Claim(what, "", None, None, "", hint, kind="measured")])

    with open_target("qemu", test_build=True) as target:
        readings = operations.counted(target, operations.Processor())
        each = {r.operation: r.instructions for r in readings if r.instructions}
        node = operations.instructions(target, Operation.SEAL_NODE)
        counted = commands.count_commands(target, each)
    shares = {name: each[name] / each[other] for name, (other, _) in _ASSUMED.items()}
    rows += [
        {"kind": "measured", "operation": name, "of": _ASSUMED[name][0], "share": share}
        for name, share in shares.items()
    ]
    for c in counted:
        rows.append({"kind": "measured", "command": c.name, "instructions": c.instructions})
        rows.append({"kind": "modelled", "command": c.name, "instructions": round(c.predicted)})
    metered_node = _NODE_AES * each["aes_block"] + _NODE_GHASH * each["ghash_block"]
    claims = [
        *map(_of_command, counted),
        *(
            Claim(name, "instructions", None, None, "", "Not in the history.", kind="measured")
            for name in commands.uncounted(counted)
        ),
        _check(
            "Sealing a node of the key tree",
            "instructions",
            metered_node,
            node,
            _METER,
            "The set-up of its AES key is not metered.",
        ),
        *(_of_stand_in(name, share) for name, share in shares.items()),
        _repriced(counted, shares["ghash_block"]),
    ]
    return Findings(rows, claims)


def _check(what: str, unit: str, expected: float, found: float, source: str, note: str) -> Claim:
    return Claim(
        what, unit, None, found, source, note, MODEL, expected=expected or None, kind="measured"
    )


def _of_command(c: Command) -> Claim:
    claim = _check(c.name, "instructions", c.predicted, c.instructions, _METER, "")
    if not c.predicted:
        return replace(claim, source="", note=f"It has no metered operation. {_UNMETERED}")
    cause = _CAUSES.get(c.name, _UNMETERED) if claim.verdict == "differs" else ""
    return replace(
        claim, note=f"The residual is {c.instructions - c.predicted:+,.0f}. {cause}".strip()
    )


def _of_stand_in(name: str, share: float) -> Claim:
    other, times = _ASSUMED[name]
    note = (
        f"On this firmware it costs {share * times:.2f} times what the model assumes for a "
        "device that has no rate for it. A profile from `pinfold device bench` has the rate."
    )
    return _check(f"{ROWS[name][0]} over {ROWS[other][0]}", "times", 1 / times, share, _MODEL, note)


def _repriced(counted: list[Command], ghash_share: float) -> Claim:
    """Figure 10's recovery, with the model's assumptions replaced by what was counted."""
    recovery = [c for c in counted if c.name in _RECOVERY]
    residual = sum(c.instructions - c.predicted for c in recovery)
    excess, table = residual / sum(c.symmetric for c in recovery), Rates()
    ghash = replace(table, ghash_block=table.hmac / ghash_share)
    hsms = metering.recovery(commands.CLUSTER, 2**21, 5, LOG_ENTRIES, 0, 1).hsms
    slowest = max(hsms, key=table.seconds)
    symmetric = sum(ghash.price(counts).symmetric for counts in slowest.values())
    seconds = ghash.seconds(slowest) + excess * symmetric
    note = (
        f"At Table 7's rates, the metered operations take {table.seconds(slowest):.2f} s, or "
        f"{ghash.seconds(slowest):.2f} s with GHASH as counted. This also adds the residuals of "
        f"the recovery's three requests, as {excess:.0%} more symmetric work."
    )
    what = "The C firmware's recovery on a SoloKey"
    return Claim(what, "s", PUBLISHED_TOTAL, seconds, "Section 9.2", note, at_most=True)


def draw(figure: Figure, rows: list[Row]) -> None:
    def by_name(name: str, value: str, kind: str) -> dict[str, float]:
        return {row[name]: row[value] for row in rows if name in row and row["kind"] == kind}

    counted, predicted = (by_name("command", "instructions", k) for k in ("measured", "modelled"))
    found, assumed = (by_name("operation", "share", k) for k in ("measured", "modelled"))
    heights = [len(counted) + 2.5] * bool(counted) + [len(assumed) + 2.5]
    figure.set_figheight(figure.get_figheight() * sum(heights) / (len(assumed) + 2.5))
    panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    if counted:
        body = [
            [
                name,
                f"{count:,}",
                f"{predicted[name]:,}",
                f"{count / predicted[name]:.2f}" if predicted[name] else "",
            ]
            for name, count in counted.items()
        ]
        header = ["Instructions", "Counted\n(measured)", "From the meter\n(modelled)", "Ratio"]
        draw_table(panels[0], header, body, first=0.34)
    body = [
        [
            f"{ROWS[name][0]} / {ROWS[_ASSUMED[name][0]][0]}",
            f"{found[name]:.3f}" if found else "not run",
            f"{share:.3f}",
            f"{found[name] / share:.2f}" if found else "",
        ]
        for name, share in assumed.items()
    ]
    header = ["Relative cost", "Counted\n(measured)", "Assumed\n(modelled)", "Ratio"]
    draw_table(panels[-1], header, body, first=0.34)


ITEM = Item(
    name="instructions",
    title="Instructions: a check on the meter",
    caption="The C firmware's test build runs on QEMU's Cortex-M4, which counts instructions "
    "exactly, and not cycles. Each row is the costliest request of its kind, at the paper's sizes, "
    "from its arrival to the end of its reply. The prediction is the Python HSM's metered "
    "operations for the same request, times the instructions of each operation alone.",
    inputs=("instructions", "backend"),
    compute=compute,
    draw=draw,
    size=(5.6, 1.4),
    switch="instructions",
)
