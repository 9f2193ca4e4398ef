"""A bound on the work in flight, so that memory does not follow the backlog."""

import asyncio

BYTES_IN_FLIGHT = 64 * 1024 * 1024
BATCHES_IN_FLIGHT = 3  # two in the model process, and one that fills
UNCONFIRMED_RECORDS = 4096  # on their way to Kafka


class InFlight:
    """For one caller of `enter`. A record larger than the whole bound still gets in."""

    def __init__(self, records: int) -> None:
        self._free_records, self._free_bytes = records, BYTES_IN_FLIGHT
        self._freed = asyncio.Event()

    async def enter(self, size: int) -> None:
        while self._free_records <= 0 or self._free_bytes <= 0:
            self._freed.clear()
            await self._freed.wait()
        self._free_records -= 1
        self._free_bytes -= size

    def leave(self, size: int) -> None:
        self._free_records += 1
        self._free_bytes += size
        self._freed.set()
