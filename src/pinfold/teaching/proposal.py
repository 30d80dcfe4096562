"""A log update, honest or forged, and what the HSMs made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from pinfold.primitives.merkle_dictionary import Entry
from pinfold.report import style
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.testbed import Testbed
from pinfold.teaching.views import Picture, drawing
from pinfold.teaching.wiretap import Wiretap


@dataclass(frozen=True, repr=False)
class Proposal:
    chunks: int
    forged: bool  # then chunk 0 replaces an entry
    stolen: tuple[int, ...]  # these sign without looking
    audits: dict[int, tuple[int, ...]]  # the chunks that each other HSM asked for
    objectors: tuple[int, ...]
    accepted: bool  # by any HSM that is not stolen

    def __repr__(self) -> str:
        kind, end = (
            "forged" if self.forged else "honest",
            "accepted" if self.accepted else "refused",
        )
        return f"The {kind} update was {end}; {len(self.objectors)} of the HSMs objected"

    def draw(self) -> Picture:
        """Who audited what."""
        hsms = len(self.audits) + len(self.stolen)
        with drawing(repr(self), 3.9) as picture:
            axes = picture.figure.subplots()
            audited = [(hsm, chunk) for hsm, chunks in self.audits.items() for chunk in chunks]
            caught = [(hsm, 0) for hsm in self.objectors]
            passed = [pair for pair in audited if pair not in caught]
            for label, pairs, look in (
                ("chosen for audit", passed, {"color": style.BLUE, "marker": "s"}),
                ("objects", caught, {"color": style.VERMILION, "marker": "X", "markersize": 8}),
            ):
                if pairs:
                    axes.plot(*zip(*pairs, strict=True), linestyle="none", label=label, **look)
            if self.forged:
                axes.axhspan(-0.5, 0.5, color=style.YELLOW, lw=0, label="forged chunk")
            for hsm in self.stolen:
                stripe = Rectangle((hsm - 0.4, -0.5), 0.8, self.chunks, fill=False, hatch="//////")
                stripe.set(edgecolor=style.VERMILION, linewidth=0, label="stolen")
                axes.add_patch(stripe)
            axes.set(xlabel="HSM", ylabel="Chunk", title=repr(self))
            axes.set(xlim=(-0.7, hsms - 0.3), ylim=(self.chunks - 0.3, -1))
            axes.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5, 10]))
            style.legend_above(picture.figure, 4)
        return picture


def propose(bed: Testbed, forged: bool, stolen: Sequence[int]) -> Proposal:
    """Logs one entry honestly. Then proposes a chunk for each HSM, and hands out what is signed."""
    rogue, hsms = Rogue(bed, stolen), range(bed.parameters.hsms)
    first = Entry(rogue.rng(32), rogue.rng(32))
    bed.provider.resume()
    bed.provider.log.submit([first])
    bed.provider.run_epoch()
    if forged:
        update, chunks, _ = rogue.replacing(Entry(first.identifier, rogue.rng(32)), len(hsms) - 1)
    else:
        update, chunks, _ = rogue.adding([Entry(rogue.rng(32), rogue.rng(32)) for _ in hsms])
    tap = Wiretap(bed)
    certificate, objectors = rogue.certify(update, chunks, hsms)
    replies = ((exchange.hsm, m.REPLY.decode(exchange.reply)) for exchange in tap.take())
    audits = {hsm: reply.chunks for hsm, reply in replies if isinstance(reply, m.Challenge)}
    accepted = bool(rogue.deliver(certificate, list(audits)))
    return Proposal(len(chunks), forged, tuple(stolen), audits, tuple(objectors), accepted)
