"""/metrics, /healthz and /readyz."""

import errno
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from moodstream.errors import StartupError
from moodstream.stream.settings import WorkerSettings, split_address

log = logging.getLogger(__name__)

PORTS_TRIED = 64
Probe = Callable[[], str | None]  # what is wrong, if anything


@asynccontextmanager
async def serve_http(
    settings: WorkerSettings,
    health: Probe,
    readiness: Probe,
    more_metrics: Callable[[], Awaitable[bytes]],
) -> AsyncIterator[None]:
    app = web.Application()
    app.router.add_get("/metrics", partial(_metrics, more_metrics))
    app.router.add_get("/healthz", _answer(health))
    app.router.add_get("/readyz", _answer(readiness))
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await _listen(runner, settings)
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: WorkerSettings) -> None:
    host, first = split_address(settings.http)
    # A second worker on one machine should just start. An address that was asked for is kept.
    last = first if "http" in settings.model_fields_set else first + PORTS_TRIED
    for port in range(first, last + 1):
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            if error.errno != errno.EADDRINUSE or port == last:
                raise StartupError(f"--http {settings.http}: {error.strerror}") from None
        else:
            log.info("Serving /metrics, /healthz and /readyz on %s:%d", *runner.addresses[0][:2])
            return


async def _metrics(more: Callable[[], Awaitable[bytes]], _: web.Request) -> web.Response:
    text = await more() + generate_latest()
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})


def _answer(probe: Probe) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handler(_: web.Request) -> web.Response:
        problem = probe()
        return web.Response(text=f"{problem or 'ok'}\n", status=503 if problem else 200)

    return handler
