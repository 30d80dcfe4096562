"""Feeds the compiled model a batch of arrivals at a time, and keeps only those still in flight."""

from collections.abc import Iterable, Iterator

import numpy as np

from pinfold.models.fleet import kernel
from pinfold.models.fleet.draws import Streams, Stretch
from pinfold.models.fleet.layout import NEVER, REQUEST, Layout, Rules, Table, check_backlog

_BATCH = 2**15  # arrivals and outages
_MOST_STRETCHES = 1024


def run(
    layout: Layout, streams: Streams, stretches: Iterable[Stretch], totals: Table
) -> Iterator[Table]:
    """Yields every request, in order of arrival: once it has ended, or at the horizon."""
    rules, hsms = layout.rules, layout.hsms.copy()
    shuffled = np.arange(len(hsms), dtype=np.int32)
    log = np.array([(rules.epoch, 0)], kernel.LOG)[0]
    requests, clusters = np.empty(0, REQUEST), np.empty((1, rules.cluster), np.int32)
    batch: list[Stretch] = []
    unsent = events = 0
    for stretch in stretches:
        batch.append(stretch)
        events += len(stretch.arrivals) + len(stretch.outages)
        # Each batch copies the backlog, so a long backlog takes a long batch.
        filled = events >= max(_BATCH, len(requests) // 2) or len(batch) == _MOST_STRETCHES
        if not filled and stretch.until < rules.horizon:
            continue
        _, arrivals, outages = zip(*batch, strict=True)
        requests = _joined(rules, requests, np.concatenate(arrivals))
        if rules.rounds == 2:
            sent, clusters = clusters[:unsent], np.empty((len(requests), rules.cluster), np.int32)
            clusters[:unsent] = sent
        unsent = kernel.advance(
            *(rules, layout.kinds, hsms, shuffled, log, totals[0]),
            *(requests, clusters, unsent, np.concatenate(outages), stretch.until),
            *(streams.clusters, streams.service, streams.wear),
        )
        ended = int(np.append(requests["finish"] == NEVER, True).argmax())
        yield _until_horizon(rules, requests[:ended])
        requests, unsent, batch, events = requests[ended:], unsent - ended, [], 0
        clusters = clusters[ended:] if rules.rounds == 2 else clusters
        log["taken"] -= ended
        check_backlog(len(requests))
    yield _until_horizon(rules, requests)


def _joined(rules: Rules, requests: Table, arrivals: Table) -> Table:
    joined = np.empty(len(requests) + len(arrivals), REQUEST)
    joined[: len(requests)], new = requests, joined[len(requests) :]
    new["arrival"], new["sent"] = arrivals, NEVER if rules.epoch_wait else arrivals
    new["halfway"], new["finish"], new["failed"] = NEVER, NEVER, False
    return joined


def _until_horizon(rules: Rules, requests: Table) -> Table:
    """The kernel knows some times in advance. Those past the horizon have not happened."""
    for step in ("sent", "halfway", "finish"):
        requests[step][requests[step] >= rules.horizon] = NEVER
    requests["failed"] &= requests["finish"] != NEVER
    return requests
