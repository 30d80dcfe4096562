"""One deletion, which can be replayed up to any step."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from pinfold.common.names import unknown
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.hardware.power import land, settle, survivors
from pinfold.hardware.recording import Write
from pinfold.holepunch.evidence.rig import AnchorUpdate, Step
from pinfold.report import style
from pinfold.teaching.seized import Files, Seized
from pinfold.teaching.views import Picture, Table, drawing, legend_below

_MOST_DRAWN = 8
_FATES = ["kept", "dropped", "torn", "reordered", "only the last"]
_LOOKS: dict[str, style.Look] = {
    "intact": {"facecolor": style.SKY},
    "deleted": {"facecolor": "white"},
    "lost": {"facecolor": style.VERMILION, "hatch": "xxxx"},
}


class Deletion:
    def __init__(self, name: str, before: Seized, steps: Sequence[Step]) -> None:
        self._name, self._before, self._steps = name, before, steps
        self.steps = [repr(step) for step in steps]

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()

    def crash(self, after: int, unsynced: str = "kept") -> Seized:
        """Cuts the power after that many steps. `unsynced` is the fate of the writes in flight."""
        check_whole("the number of steps", after, 0, len(self._steps))
        if unsynced not in _FATES:
            raise unknown("fate", str(unsynced), _FATES)
        before, done, disk = self._before, self._steps[:after], self._before.disk.copy()
        in_flight = settle(disk, [step for step in done if not isinstance(step, AnchorUpdate)])
        if in_flight:
            fate = unsynced.replace("only the last", f"only{len(in_flight) - 1}")
            land(disk, survivors(disk, in_flight, fate, Random(after)))
        anchors = [before.anchor, *(step.record for step in done if isinstance(step, AnchorUpdate))]
        history = [*before.history, *(step for step in done if isinstance(step, Write))]
        return replace(before, disk=disk, history=history, anchor=anchors[-1])

    def draw_crashes(self, unsynced: str = "kept") -> Picture:
        """What becomes of each file, wherever the power is cut."""
        original = self._before.restart() or {}
        if len(original) > _MOST_DRAWN:
            raise InputError(f"more than {_MOST_DRAWN} files are too many to draw")
        labels = ["nothing", *(f"{at}. {step}" for at, step in enumerate(self.steps, start=1))]
        with drawing("Each file after a cut at each step", 0.19 * len(labels) + 1) as picture:
            axes = picture.figure.add_subplot()
            for after in range(len(labels)):
                files = self.crash(after, unsynced).restart()
                for place, (name, text) in enumerate(original.items()):
                    look = _LOOKS[self._fate_of(name, text, files)]
                    axes.barh(after, 0.9, 0.75, place - 0.45, ec="black", linewidth=0.5, **look)
            axes.set_xticks(range(len(original)), list(original), parse_math=False)
            axes.set_yticks(range(len(labels)), labels)
            axes.set(ylim=(len(labels) - 0.5, -0.5), ylabel="The power is cut after")
            axes.set(frame_on=False, xlim=(-0.5, len(original) - 0.5))
            axes.tick_params(length=0, labeltop=True, labelbottom=False, grid_alpha=0)
            legend_below(picture, _LOOKS)
        return picture

    def _fate_of(self, name: str, text: str | None, files: Files | None) -> str:
        if files is not None and name == self._name and name not in files:
            return "deleted"
        return "intact" if files and files.get(name) == text else "lost"

    def _table(self) -> Table:
        return Table([{"step": at, "what": step} for at, step in enumerate(self.steps, start=1)])
