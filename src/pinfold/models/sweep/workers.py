"""Running batches of points on Dask."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from queue import Empty, SimpleQueue
from typing import Any

from pinfold.common.display import Row
from pinfold.common.extras import require
from pinfold.errors import InputError, PinfoldError, Refused, ServiceUnavailable
from pinfold.models.sweep import journal
from pinfold.models.sweep.subjects import Subject

MAX_WORKERS = 256
PATIENCE = 120  # seconds that a scheduler may have no worker
_POLL, _CONNECT = 2, 10  # seconds
_CHATTERERS = ("asyncio", "distributed", "distributed.client", "tornado", "tornado.application")

Batch = dict[str, Row]  # each point's settings, by its key
Results = dict[str, list[Row]]


def run_batch(subject: Subject, release: str, batch: Batch) -> Results:
    """On a worker. A point that the model refuses, as when it is overloaded, is a result too."""
    if release != journal.RELEASE:
        raise Refused(f"a worker has Pinfold {journal.RELEASE}, and this is {release}")
    results = {}
    for key, settings in batch.items():
        try:
            results[key] = subject.run(settings)
        except InputError as error:
            results[key] = [{"error": str(error)}]
    return results


def run(
    subject: Subject, batches: Sequence[Batch], scheduler: str | None, workers: int | None
) -> Generator[Results, None, None]:
    """Yields each batch's results as they come. Dask runs again what a dead worker had."""
    with _client(scheduler, min(workers or os.cpu_count() or 1, len(batches))) as client:
        finished: SimpleQueue[Any] = SimpleQueue()
        pending = {
            future.key: future
            for future in client.map(_Task(subject), batches, key="sweep", pure=False)
        }
        for future in pending.values():
            future.add_done_callback(finished.put)
        staffed = time.monotonic()
        while pending:
            try:
                future = finished.get(timeout=_POLL)
            except Empty:
                staffed = _check_staffed(client, staffed)
            else:
                if (results := _fetch(future)) is None:
                    future.add_done_callback(finished.put)
                else:
                    pending.pop(future.key).release()
                    yield results


class _Task:
    """A class, since Dask would look inside the arguments of a partial."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._release = subject, journal.RELEASE

    def __call__(self, batch: Batch) -> Results:
        return run_batch(self._subject, self._release, batch)


def _fetch(future: Any) -> Results | None:
    """None if the worker that held them has died since."""
    try:
        results: Results = future.result(timeout=_CONNECT)
    except TimeoutError:
        return None
    except PinfoldError:
        raise
    except Exception as error:
        lost = future.status == "cancelled"
        cause = (
            "its scheduler is gone" if lost else f"{type(error).__name__}: {error}".splitlines()[0]
        )
        raise ServiceUnavailable(
            f"the cluster failed ({cause:.200}); run this again to resume"
        ) from error
    return results


def _check_staffed(client: Any, staffed: float) -> float:
    """Returns when the scheduler last had a worker."""
    try:
        if client.status == "running" and client.nthreads():
            return time.monotonic()
    except OSError:
        pass
    waited = time.monotonic() - staffed
    if waited > PATIENCE:
        raise ServiceUnavailable(
            f"the cluster has had no worker for {PATIENCE} s; run this again to resume"
        )
    if waited < 2 * _POLL:
        logging.getLogger("pinfold").info("waiting for a worker")
    return staffed


@contextmanager
def _client(scheduler: str | None, workers: int) -> Iterator[Any]:
    require("sweep")
    from distributed import Client, LocalCluster

    stack = ExitStack()
    try:
        # Dask reports a lost worker or connection at length, and all that matters is raised here.
        for chatter in map(logging.getLogger, _CHATTERERS):
            stack.callback(chatter.setLevel, chatter.level)
            chatter.setLevel(logging.CRITICAL)
        with _uninterrupted():
            address = scheduler or stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = Client(address, timeout=_CONNECT, set_as_default=False)
        except ValueError:
            raise InputError(
                f"{scheduler!r:.80} is not a scheduler's address, such as tcp://127.0.0.1:8786"
            ) from None
        except OSError:
            raise ServiceUnavailable(f"no Dask scheduler answers at {scheduler!r:.80}") from None
        yield stack.enter_context(client)
    finally:
        with _uninterrupted():
            stack.close()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds Ctrl-C back while Dask starts or stops, which it cannot do by halves."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    with ExitStack() as stack:
        handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
        stack.callback(signal.signal, signal.SIGINT, handler)
        if sys.platform != "win32":
            # Workers inherit the mask, and so leave it to this process to stop them. The tracker
            # would lift the mask if it started later.
            resource_tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
    if held:
        signal.raise_signal(signal.SIGINT)
