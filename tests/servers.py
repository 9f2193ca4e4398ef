"""HTTP servers on loopback, in the test's own event loop."""

from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def serving(routes):
    """Gives HOST:PORT."""
    app = web.Application()
    app.add_routes(web.route("*", path, handler) for path, handler in routes.items())
    runner = web.AppRunner(app, shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
