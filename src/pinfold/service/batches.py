"""Answering many requests with one piece of work."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

_BATCH_BYTES = 2**24


class Batches:
    """Requests that arrive while `process` is busy go to it together, up to `most` at a time."""

    def __init__(
        self, process: Callable[[list[bytes]], Sequence[bytes | Exception]], most: int
    ) -> None:
        self._process, self._most = process, most
        self._waiting = deque[tuple[bytes, asyncio.Future[bytes]]]()
        self._runner: asyncio.Task[None] | None = None

    async def answer(self, request: bytes) -> bytes:
        self._waiting.append((request, reply := asyncio.Future[bytes]()))
        if not self._runner or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        return await reply

    async def _run(self) -> None:
        while batch := self._next():
            outcomes: Sequence[bytes | Exception]
            try:
                outcomes = await asyncio.to_thread(self._process, [each for each, _ in batch])
            except Exception as error:
                outcomes = [error] * len(batch)
            for (_, reply), outcome in zip(batch, outcomes, strict=True):
                if reply.cancelled():
                    continue
                if isinstance(outcome, bytes):
                    reply.set_result(outcome)
                else:
                    reply.set_exception(outcome)

    def _next(self) -> list[tuple[bytes, asyncio.Future[bytes]]]:
        batch, size = list[tuple[bytes, asyncio.Future[bytes]]](), 0
        while self._waiting and len(batch) < self._most and size < _BATCH_BYTES:
            batch.append(self._waiting.popleft())
            size += len(batch[-1][0])
        return batch
