"""A served provider's own work: an epoch at each tick, and upkeep between requests."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from pinfold.errors import PinfoldError
from pinfold.safetypin.provider import Provider
from pinfold.service.server import Worker

_UPKEEP_SECONDS = 1
_SURVEY_SECONDS = 15  # between looks for HSMs that have returned

T = TypeVar("T")
News = asyncio.Future[Exception | None]
"""The next change of the log or its endorsements, or else why an epoch failed."""


class Timekeeper:
    def __init__(self, provider: Provider, worker: Worker, epoch_seconds: float) -> None:
        self._provider, self._worker, self._epoch_seconds = provider, worker, epoch_seconds
        self._surveyed = time.monotonic()
        self._news: News | None = None
        self._complaint = ""

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(loop()) for loop in (self._run_epochs, self._run_upkeep)]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()

    def news(self) -> News:
        if self._news is None:
            self._news = asyncio.get_running_loop().create_future()
        return self._news

    async def wait(self, news: News, deadline: float) -> bool:
        """Whether the news came in time. Raises what an epoch failed with."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await asyncio.shield(news)
        if news.done() and (failure := news.result()):
            raise failure
        return news.done()

    def announce(self, failure: Exception | None = None) -> None:
        if self._news:
            self._news.set_result(failure)
        self._news = None

    async def _run_epochs(self) -> None:
        while True:
            await asyncio.sleep(self._epoch_seconds)
            self.announce(await self._try(self._epoch))

    async def _run_upkeep(self) -> None:
        """Each slice of a key is a job of its own, so requests are served between them."""
        while True:
            due, step = await self._try(self._look), self._provider.rotation.step
            hsms = due if isinstance(due, list) else []
            if True not in [await self._try(partial(step, [hsm])) for hsm in hsms]:
                await asyncio.sleep(_UPKEEP_SECONDS)

    def _epoch(self) -> None:
        tip = self._provider.log.tip()
        if tip.submitted > tip.logged:
            self._survey()
            self._provider.run_epoch()

    def _look(self) -> list[int]:
        short = len(self._provider.online) < self._provider.log.roster.config.quorum
        if short or time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            self._survey()
        return self._provider.due()

    def _survey(self) -> None:
        self._provider.resume()
        self._surveyed = time.monotonic()

    async def _try(self, job: Callable[[], T]) -> T | Exception:
        """The service outlives any failure of its own work, and reports each kind once."""
        try:
            return await self._worker.run(job)
        except Exception as error:
            if str(error) != self._complaint:
                unexpected = not isinstance(error, PinfoldError | OSError)
                logging.getLogger("pinfold").warning("warning: %s", error, exc_info=unexpected)
            self._complaint = str(error)
            return error
