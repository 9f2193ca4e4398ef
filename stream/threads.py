"""Keeping large work out of the event loop."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

# Work on fewer bytes or characters than this takes about as long as the way to a thread and back.
LARGE = 32 * 1024

T = TypeVar("T")


async def to_thread_if_large(size: int, work: Callable[..., T], *arguments: Any) -> T:
    return await asyncio.to_thread(work, *arguments) if size > LARGE else work(*arguments)
