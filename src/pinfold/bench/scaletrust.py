"""ScaleTrust beside the plain service: commands, batched signing, and many tenants."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import mean, median
from typing import Final, TypeVar

from pinfold.bench.figure import Figure
from pinfold.common.temporary import temporary_folder
from pinfold.errors import InputError
from pinfold.models.key_service import BATCH, PLAIN, SCALETRUST, counts, load, missing
from pinfold.models.timing import seconds
from pinfold.scaletrust import Service, Tenant
from pinfold.scaletrust.plain import PlainTenant, plain_service

K = TypeVar("K")
_MARGIN = 12  # percent of the plain service's rate
_KEY: Final = "rsa2048"


def commands() -> Iterator[Figure]:
    _require()
    with temporary_folder() as place:
        found = counts.counted(place)
    for what, published in counts.TABLE_V[SCALETRUST].items():
        ours, first = found[SCALETRUST, what], found[counts.FIRST_USE, what]
        yield Figure(what, ours.total, "commands").at_most(most := sum(published))
        yield Figure(f"{what}: first use after a restart", first.total, "commands").at_most(most)
        yield Figure(f"{what}: marks in the log, apart", ours.marks, "entries")
        yield Figure(f"baseline: the plain service, {what}", found[PLAIN, what].total, "commands")


def signing(runs: int = 9, clients: int = 16) -> Iterator[Figure]:
    """Every run holds whole batches, each with its restore and its audit."""
    _require("service")
    with temporary_folder() as place, ExitStack() as stack:
        plain = PlainTenant(stack.enter_context(plain_service(Path(place, "plain"))), "tenant")
        service = stack.enter_context(Service.create(Path(place, "service")))
        ours = service.create_vhsm(Path(place, "tenant"), batch=BATCH)
        tenants: dict[str, Tenant | PlainTenant] = {PLAIN: plain, SCALETRUST: ours}
        for tenant in tenants.values():
            tenant.generate_key_pair(_KEY, _KEY)
        for what, job in (("one client, embedded", _singly), ("sign_all, embedded", _at_once)):
            times = _in_turn({s: [partial(job, t)] * 5 * runs for s, t in tenants.items()})
            yield from _compared(what, {s: [BATCH / t for t in each] for s, each in times.items()})
    with load.bed(clients) as bed:
        for what, count in (("one client, served", 1), (f"{clients} clients, served", clients)):
            found = bed.compare(load.KEYLESS, count, BATCH * max(count, 3), runs, list(tenants))
            yield from _compared(what, {s: [run.rate for run in r] for s, r in found.items()})


def _singly(tenant: Tenant | PlainTenant) -> None:
    for number in range(BATCH):
        tenant.sign(_KEY, b"%d" % number)


def _at_once(tenant: Tenant | PlainTenant) -> None:
    tenant.sign_all(_KEY, [b"%d" % number for number in range(BATCH)])


def _compared(what: str, rates: Mapping[str, list[float]]) -> Iterator[Figure]:
    """Each run is set against the baseline's run beside it."""
    ratio = median(map(truediv, rates[SCALETRUST], rates[PLAIN]))
    yield Figure(what, median(rates[SCALETRUST]), "a second")
    yield Figure(f"baseline: the plain service, {what}", median(rates[PLAIN]), "a second")
    yield Figure(f"{what}: slower by", 100 * (1 - ratio), "%").at_most(_MARGIN)


def tenants(few: int = 10, many: int = 1000, repeats: int = 20) -> Iterator[Figure]:
    """Each has a P-256 key, which every signature restores. Only the few are timed repeatedly."""
    _require()
    with temporary_folder() as root, ExitStack() as stack:
        places = {count: Path(root, str(count)) for count in (few, many)}
        filling = {n: seconds(partial(_fill, place, n)) for n, place in places.items()}
        yield Figure(f"making {many:,} tenants and their keys", filling[many], "s")
        own: dict[int, list[Tenant]] = {}
        for count, place in places.items():
            service = stack.enter_context(Service(place / "service"))
            own[count] = [service.tenant(place / str(number)) for number in range(count)]
            yield Figure(f"restarting with {count:,}", seconds(own[count][0].list_keys), "s")
            own[count][0].close()
        stages: dict[str, tuple[Callable[[Tenant], object], int]] = {
            "a key's first use after a restart": (_sign, 1),
            "a warm signature": (_sign, repeats),
            "a new session and its first signature": (_sign_afresh, repeats),
        }
        for tenant in own[few] + own[many]:
            tenant.list_keys()  # which opens its session
        for what, (job, again) in stages.items():
            jobs = {n: [partial(job, tenant) for tenant in each] for n, each in own.items()}
            times = _in_turn({few: jobs[few] * again, many: jobs[many]})
            typical = median if again > 1 else mean  # which counts the one use that reads ahead
            small, large = (1000 * typical(times[count]) for count in (few, many))
            yield Figure(f"{what}, among {many:,}", large, "ms")
            yield Figure(f"baseline: {what}, among {few:,}", small, "ms")
            yield Figure(f"{what}: growth", large / small, "times").at_most(2)
            yield Figure(f"{what}: the slowest among {many:,}", 1000 * max(times[many]), "ms")


def _fill(place: Path, count: int) -> None:
    place.mkdir()
    with Service.create(place / "service") as service:
        for number in range(count):
            with service.create_vhsm(place / str(number)) as tenant:
                tenant.generate_key_pair("key", "p256")


def _sign(tenant: Tenant) -> None:
    tenant.sign("key", b"")


def _sign_afresh(tenant: Tenant) -> None:
    tenant.close()
    _sign(tenant)


def _in_turn(jobs: Mapping[K, Sequence[Callable[[], object]]]) -> dict[K, list[float]]:
    """Times them all, with each list spread evenly through the whole."""
    order = [(n / len(own), name, job) for name, own in jobs.items() for n, job in enumerate(own)]
    times: dict[K, list[float]] = {name: [] for name in jobs}
    for _, name, job in sorted(order, key=lambda each: each[0]):
        times[name].append(seconds(job))
    return times


def _require(*extras: str) -> None:
    if hint := missing(*extras):
        raise InputError(hint)
