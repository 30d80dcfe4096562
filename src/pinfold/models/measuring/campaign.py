"""Which points of Figures 8 to 11 a backend's devices allow, and their measurement."""

from dataclasses import dataclass
from functools import cached_property

from pinfold.errors import InputError
from pinfold.models.measuring import runs
from pinfold.models.measuring.rig import Rig
from pinfold.models.measuring.runs import Recovery

_CHUNK_SIZES = (1, 4, 7, 10, 14)
_LEVELS = (21, 5, 13, 9, 17, 7, 11, 15, 19)  # the most telling first
_CLUSTERS = range(40, 91, 10)
_SLOW_CHUNKS, _SLOW_LEVELS = 8, 5


@dataclass(frozen=True)
class Setup:
    slots_per_tag: int
    log_entries: int
    seed: int


class Campaign:
    """It keeps its recoveries, so that two figures can share them."""

    def __init__(self, backend: str) -> None:
        self.rig = Rig(backend)
        self._slow = "qemu" in self.rig.names  # whose serial port is very slow
        self.repeats = 1 if self._slow else 3
        self._by_cluster: dict[int, list[Recovery]] = {}

    def __str__(self) -> str:
        return str(self.rig)

    def chunks(self, wanted: int) -> int:
        return min(wanted, _SLOW_CHUNKS) if self._slow else wanted

    def audits(self, chunks: int, setup: Setup) -> dict[int, list[float]]:
        """Seconds by chunk size, at the slowest of one device from each backend."""
        if not self.rig.available():
            return {}
        sizes = _CHUNK_SIZES * self.repeats
        with self.rig.lend(self._one_of_each) as links:
            each = [
                runs.audits(link, chunks, sizes, setup.log_entries, setup.seed) for link in links
            ]
        slowest = max(each, key=sum)
        return {size: slowest[at :: len(_CHUNK_SIZES)] for at, size in enumerate(_CHUNK_SIZES)}

    def by_levels(self, setup: Setup) -> dict[int, list[Recovery]]:
        """Keys that cannot be wiped give a third of their number to this."""
        points = _SLOW_LEVELS if self._slow else len(_LEVELS)
        if self.rig.single_use:
            points = min(points, -(-self.rig.available() // 3))
        return {
            levels: self._recoveries(self._one_of_each, 2 ** (levels - 1), setup)
            for levels in sorted(_LEVELS[:points])
        }

    @cached_property
    def clusters(self) -> list[int]:
        devices = self.rig.available()
        if self.rig.single_use:
            sizes = (
                {devices // 6, devices // 3, devices // 2}
                if devices >= 6
                else {devices // 3, devices - devices // 3}
            )
        elif devices >= _CLUSTERS[2]:
            sizes = {size for size in _CLUSTERS if size <= devices}
        else:
            sizes = {devices * quarters // 4 for quarters in range(1, 5)}
        return sorted(size for size in sizes if size)

    def of_cluster(self, cluster: int, slots: int, setup: Setup) -> list[Recovery]:
        if cluster not in self._by_cluster:
            self._by_cluster[cluster] = self._recoveries(cluster, slots, setup)
        return self._by_cluster[cluster]

    @property
    def _one_of_each(self) -> int:
        return 1 if self.rig.single_use else len(self.rig.names)

    def _recoveries(self, cluster: int, slots: int, setup: Setup) -> list[Recovery]:
        with self.rig.lend(cluster) as links:
            return runs.recoveries(
                links, slots, setup.slots_per_tag, setup.log_entries, setup.seed, self.repeats
            )


def read_backend(_: str, given: object) -> Campaign:
    if not isinstance(given, str):
        raise InputError("a backend is named by text, such as 'firmware' or 'sim:20,swtpm:4'")
    return Campaign(given)
