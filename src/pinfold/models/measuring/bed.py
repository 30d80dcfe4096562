"""A testbed in which some seats are taken by other devices."""

from collections.abc import Mapping

from pinfold.hardware.link import Link
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.testbed import Testbed


class Bed(Testbed):
    def __init__(self, parameters: Parameters, blank: Mapping[int, Link], seed: int = 0) -> None:
        self._blank = blank
        super().__init__(parameters, seed=seed)

    def _start_hsms(self) -> None:
        super()._start_hsms()
        for seat, link in self._blank.items():
            self.links[seat] = link
