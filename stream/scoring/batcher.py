"""Turns many callers' single requests into batches."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Batcher(Generic[Request, Reply]):
    """Runs `at_once` batches at a time. The next is whatever arrived meanwhile, up to a budget."""

    def __init__(
        self,
        handle: Callable[[list[Request]], Awaitable[Sequence[Reply]]],
        budget: float,
        cost: Callable[[Request], float] = lambda _: 1,
        at_once: int = 1,
    ) -> None:
        self._handle, self._budget, self._cost = handle, budget, cost
        self._waiting: deque[tuple[Request, asyncio.Future[Reply]]] = deque()
        self._runners: list[asyncio.Task[None] | None] = [None] * at_once

    def submit(self, request: Request) -> "asyncio.Future[Reply]":
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        for at, runner in enumerate(self._runners):
            if runner is None or runner.done():
                self._runners[at] = asyncio.create_task(self._run())
                break
        return future

    async def close(self) -> None:
        runners = [runner for runner in self._runners if runner and runner.cancel()]
        await asyncio.gather(*runners, return_exceptions=True)

    async def _run(self) -> None:
        while self._waiting:
            requests, futures = zip(*self._take(), strict=True)
            try:
                replies = await self._handle(list(requests))
                for future, reply in zip(futures, replies, strict=True):
                    if not future.done():
                        future.set_result(reply)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)

    def _take(self) -> list[tuple[Request, "asyncio.Future[Reply]"]]:
        batch = [self._waiting.popleft()]
        spent = self._cost(batch[0][0])
        while self._waiting and (spent := spent + self._cost(self._waiting[0][0])) <= self._budget:
            batch.append(self._waiting.popleft())
        return batch
