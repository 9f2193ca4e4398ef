"""A stock Faust agent that does no work: `BROKERS TOPIC OUTPUT [LAST_ID]`.

It forwards each record unchanged, or with LAST_ID only the records that hold that id.
"""

import asyncio
import sys
from typing import Any

import faust


async def main(brokers: str, source: str, target: str, last: str = "") -> None:
    app = faust.App(
        source,
        broker=f"kafka://{brokers}",
        value_serializer="raw",
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        stream_recovery_delay=0,
        web_enabled=False,
    )
    output, wanted = app.topic(target), last.encode()

    @app.agent(app.topic(source))
    async def forward(stream: Any) -> None:
        async for value in stream:
            if wanted in value:
                await output.send(value=value)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
