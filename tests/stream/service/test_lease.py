import asyncio
from types import SimpleNamespace

import pytest

from moodstream.stream.service import lease as module
from moodstream.stream.service.lease import PartitionLease


@pytest.mark.parametrize("is_member", [True, False])
def test_after_a_silent_session_outputs_wait_for_kafkas_word(monkeypatch, is_member):
    async def run():
        lease = PartitionLease(10)
        clock.now = 9
        assert await lease.lasts()
        clock.now = 30
        asking = asyncio.create_task(lease.lasts())
        await asyncio.sleep(0)
        lease.extend(9)  # the late answer to a heartbeat from before the silence
        await asyncio.sleep(0)
        assert not asking.done()
        if not is_member:
            lease.end()
        lease.extend(30)
        assert await asking is is_member

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    asyncio.run(run())
