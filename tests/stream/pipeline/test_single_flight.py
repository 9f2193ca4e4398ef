import asyncio

import pytest

from moodstream.stream.pipeline.single_flight import SingleFlight


@pytest.mark.parametrize(("cancelled", "runs"), [(0, 2), (1, 1)], ids=["the first", "another"])
def test_cancelling_one_caller_spares_the_others(cancelled, runs):
    async def run():
        calls, started, release = SingleFlight(), [], asyncio.Event()

        async def work():
            started.append(1)
            await release.wait()
            return "done"

        callers = [asyncio.create_task(calls.once("key", work)) for _ in range(4)]
        await asyncio.sleep(0)
        callers.pop(cancelled).cancel()
        await asyncio.sleep(0.01)
        release.set()
        return await asyncio.gather(*callers), len(started)

    assert asyncio.run(run()) == (["done"] * 3, runs)
