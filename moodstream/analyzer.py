"""Scoring from a Python program, with no services."""

import asyncio
import concurrent.futures
import threading
import weakref
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import aclosing
from pathlib import Path
from typing import Any, Self, TypeVar

from moodstream.feeds.files.entries import Entry
from moodstream.feeds.frames import frame_rows, plain
from moodstream.feeds.posts import Post, Rejected, to_json
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import listed, score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.records import Failure, Result
from moodstream.stream.settings import ScoringSettings

CLOSING_SECONDS = 10

T = TypeVar("T")
PostLike = str | Mapping[str, Any] | Post


class Analyzer:
    """The models, in processes of their own. Safe to share between threads."""

    def __init__(self, **settings: Any) -> None:
        """Takes the settings of `moodstream score`, such as `device="cpu"`."""
        given: dict[str, Any] = {
            k: str(v) if isinstance(v, Path) else v for k, v in settings.items()
        }
        self._settings = ScoringSettings(**given)
        # A loop of its own, since the caller may be inside one already, as a notebook is.
        loop = self._loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(loop,), daemon=True).start()
        scorer = self._scorer = _wait(loop, self._new_scorer())
        self._closing = weakref.finalize(self, _shut_down, loop, scorer)
        try:
            _wait(loop, scorer.post_model.started())
        except BaseException:
            self.close()
            raise

    def score(self, posts: Iterable[PostLike]) -> list[Result | Failure]:
        """A result or a failure for each post, in order. A string is a post's text.

        A pandas or Polars frame gives a post for each row. A post without an id gets its
        position, from 1. Feed events that are no posts give nothing.
        """
        if isinstance(posts, str | bytes | Mapping | Post):
            raise TypeError("score takes a list of posts; put a single one in [ ]")
        if not self._closing.alive:
            raise ValueError("this analyzer is closed")
        entries = [_entry(at, post) for at, post in enumerate(frame_rows(posts) or posts, 1)]
        return _wait(self._loop, self._score(entries))

    def close(self) -> None:
        self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _new_scorer(self) -> Scorer:
        return Scorer(self._settings, MediaReader(self._settings, Path(), confined=False))

    async def _score(self, entries: list[Entry]) -> list[Result | Failure]:
        async with aclosing(score_in_order(self._scorer, self._settings, listed(entries))) as found:
            return [scored.output async for scored in found if scored.output]


def load(**settings: Any) -> Analyzer:
    """Load the models. Takes the settings of `moodstream score`, such as `post_model="runs/mine"`.

    Raises StartupError if a model cannot load, and ValueError for a wrong setting.
    """
    return Analyzer(**settings)


def _entry(number: int, post: PostLike) -> Entry:
    try:
        fields = plain(post)
        # A column of texts has None in its gaps.
        return Entry(
            number, to_json({"text": fields} if isinstance(fields, str | None) else fields)
        )
    except (TypeError, ValueError, RecursionError) as error:
        return Entry(number, b"", Rejected("invalid_field", f"the post is not JSON: {error}"))


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _wait(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C


def _shut_down(loop: asyncio.AbstractEventLoop, scorer: Scorer) -> None:
    closing = asyncio.run_coroutine_threadsafe(scorer.__aexit__(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    # Bounded, because the garbage collector may call this on the loop's own thread.
    concurrent.futures.wait([closing], CLOSING_SECONDS)
