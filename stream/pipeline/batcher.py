"""Turns many callers' single requests into batches."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Batcher(Generic[Request, Reply]):
    """The next batch is whatever arrived during the last, up to a budget.

    Up to `at_once` run together, but only full ones: a small batch gains more by growing.
    """

    def __init__(
        self,
        handle: Callable[[list[Request]], Awaitable[Sequence[Reply]]],
        budget: float,
        cost: Callable[[Request], float] = lambda _: 1,
        at_once: int = 1,
    ) -> None:
        self._handle, self._budget, self._cost, self._at_once = handle, budget, cost, at_once
        self._waiting: deque[tuple[Request, float, asyncio.Future[Reply]]] = deque()
        self._waiting_cost = 0.0
        self._runners: set[asyncio.Task[None]] = set()

    def submit(self, request: Request) -> "asyncio.Future[Reply]":
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((request, cost := self._cost(request), future))
        self._waiting_cost += cost
        if self._is_due(len(self._runners)):
            self._runners.add(asyncio.create_task(self._run()))
        return future

    async def close(self) -> None:
        await asyncio.gather(*[r for r in self._runners if r.cancel()], return_exceptions=True)

    def _is_due(self, running: int) -> bool:
        full = self._waiting_cost >= self._budget and running < self._at_once
        return bool(self._waiting) and (full or not running)

    async def _run(self) -> None:
        while self._is_due(len(self._runners) - 1):
            requests, _, futures = zip(*self._take(), strict=True)
            try:
                replies = await self._handle(list(requests))
                for future, reply in zip(futures, replies, strict=True):
                    if not future.done():
                        future.set_result(reply)
            except Exception as error:
                for future in futures:
                    if not future.done():
                        future.set_exception(error)
        self._runners -= {asyncio.current_task()}

    def _take(self) -> list[tuple[Request, float, "asyncio.Future[Reply]"]]:
        batch = [self._waiting.popleft()]
        spent = batch[0][1]
        while self._waiting and spent + self._waiting[0][1] <= self._budget:
            batch.append(self._waiting.popleft())
            spent += batch[-1][1]
        self._waiting_cost -= spent
        return batch
