"""The exercises on the paper's figures."""

from matplotlib.figure import Figure

from pinfold.report.experiments import select
from pinfold.report.run import reproduce
from pinfold.teaching.checking import Wrong, exercise, number

_LEGIBLE = 12  # points


def _solokeys(**inputs: float) -> float:
    claims = reproduce("safetypin/table14", style="paper", full=False, **inputs).claims
    return next(claim.reproduced or 0 for claim in claims if claim.what == "SoloKey: fleet")


@exercise("bottleneck")
def _bottleneck(answer: object) -> str:
    [(paper, [item])] = select(["safetypin/table14"])
    rates = [name for name in item.inputs if name.endswith("_rate")]
    if answer not in rates:
        raise Wrong(f"give one of these names, as text: {', '.join(rates)}")
    fleets = {name: _solokeys(**{name: 2 * getattr(paper.inputs(), name)}) for name in rates}
    if fleets[str(answer)] > min(fleets.values()):
        raise Wrong(f"that leaves {fleets[str(answer)]:,.0f} SoloKeys, and another does better")
    return f"The fleet falls to {min(fleets.values()):,.0f}, though no recovery gets any quicker."


@exercise("largest-cluster")
def _largest_cluster(answer: object) -> str:
    cluster = number(answer)
    if (hsms := _solokeys(cluster=cluster)) > 5000:
        raise Wrong(f"that needs {hsms:,.0f} SoloKeys")
    if _solokeys(cluster=cluster + 1) <= 5000:
        raise Wrong(f"that needs {hsms:,.0f} SoloKeys, and a larger cluster would fit too")
    return "The fleet grows in step with the cluster, as each recovery works every member."


@exercise("slide")
def _slide(answer: object) -> str:
    if not isinstance(answer, Figure) or not answer.axes:
        raise Wrong("give the matplotlib figure, which is the result's .figure")
    axes = answer.axes[0]
    wanted = reproduce("safetypin/fig12", cluster=60, yubihsm2_usd=100).figure.axes[0]
    drawn, expected = ([str(line.get_xydata()) for line in each.lines] for each in (axes, wanted))
    if not set(expected) <= set(drawn):
        raise Wrong("these are not Figure 12's lines for that cluster and that price")
    if float(axes.xaxis.label.get_fontsize()) < _LEGIBLE:
        raise Wrong("the labels are too small for the back of a room")
    if not (answer.get_suptitle() or axes.get_title() or axes.get_title("left")):
        raise Wrong("the slide has no title")
    return "Save it with figure.savefig, as PDF or SVG."
