"""Scoring from a Python program, with no services."""

import asyncio
import concurrent.futures
import os
import threading
import weakref
from collections.abc import Coroutine, Iterable, Mapping
from contextlib import aclosing, suppress
from itertools import compress
from pathlib import Path
from typing import Any, Self, TypeVar

import narwhals

from moodstream.feeds.files.entries import Entry
from moodstream.feeds.frames import as_frame, frame_rows
from moodstream.feeds.posts import Post, Rejected, to_json
from moodstream.feeds.values import plain
from moodstream.records.results import Failure, Result
from moodstream.stream.media.reader import MediaReader
from moodstream.stream.pipeline.in_order import Scored, listed, score_in_order
from moodstream.stream.pipeline.scorer import Scorer
from moodstream.stream.settings import ScoringSettings
from moodstream.stream.tabular import findings, is_numbered, row_id, titles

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
        self._pid = os.getpid()
        closed = self._closed = concurrent.futures.Future[None]()
        self._closing = weakref.finalize(self, _shut_down, loop, scorer, closed, self._pid)
        try:
            _wait(loop, scorer.post_model.started())
        except BaseException:
            self.close()
            raise

    def score(
        self, posts: Iterable[PostLike], *, columns: Mapping[str, str] | None = None
    ) -> list[Result | Failure]:
        """A result or a failure for each post, in order. A string is a post's text.

        A pandas or Polars frame gives a post for each row, and `columns={"text": "Says"}` names
        its columns. A post without an id gets its position, from 1. Feed events that are no posts
        give nothing.
        """
        if isinstance(posts, str | bytes | Mapping | Post):
            raise TypeError("score takes a list of posts; put a single one in [ ]")
        rows = frame_rows(posts, columns)
        if columns and rows is None:
            raise TypeError("`columns` is for a frame")
        found = self._scored(rows or posts)
        numbered = [is_numbered(scored, self._settings) for scored in found]
        taken = {
            s.output.id
            for s, by_place in zip(found, numbered, strict=True)
            if s.output and not by_place
        }
        for scored in compress(found, numbered):
            if scored.output and scored.output.id in taken:
                scored.output.id = row_id(scored.entry.number)
        return [scored.output for scored in found if scored.output]

    def score_frame(self, frame: Any, *, columns: Mapping[str, str] | None = None) -> Any:
        """A new frame of the same kind, with the same rows and index, and columns of results.

        They are those of `moodstream score --output`. A row that was rejected has an `error`.
        """
        if (table := as_frame(frame)) is None:
            raise TypeError("score_frame takes a pandas or Polars frame")
        rows: dict[int, dict[str, Any]] = {}
        for scored in self._scored(frame_rows(table, columns) or ()):
            rows.setdefault(scored.entry.number, findings(scored.output))
        added = []
        names = (name for row in rows.values() for name in row)
        for name, title in titles(names, table.columns).items():
            values = [row.get(name) for row in rows.values()]
            is_number = name == "score" or any(isinstance(value, float) for value in values)
            kind = narwhals.Float64() if is_number else narwhals.String()
            added.append(narwhals.new_series(title, values, kind, backend=table.implementation))
        return table.with_columns(added).to_native()

    def close(self) -> None:
        self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _new_scorer(self) -> Scorer:
        return Scorer(self._settings, MediaReader(self._settings, Path(), confined=False))

    def _scored(self, posts: Iterable[PostLike | Rejected]) -> list[Scored]:
        if os.getpid() != self._pid:
            raise RuntimeError("this analyzer was loaded before a fork; load one in this process")
        entries = [_entry(at, post) for at, post in enumerate(posts, 1)]
        return _wait(self._loop, self._score(entries), self._closed)

    async def _score(self, entries: list[Entry]) -> list[Scored]:
        async with aclosing(score_in_order(self._scorer, self._settings, listed(entries))) as found:
            return [scored async for scored in found]


def load(**settings: Any) -> Analyzer:
    """Load the models. Takes the settings of `moodstream score`, such as `post_model="runs/mine"`.

    Raises StartupError if a model cannot load, and ValueError for a wrong setting.
    """
    return Analyzer(**settings)


def _entry(number: int, post: PostLike | Rejected) -> Entry:
    if isinstance(post, Rejected):
        return Entry(number, b"", post)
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


def _wait(
    loop: asyncio.AbstractEventLoop,
    work: Coroutine[Any, Any, T],
    closed: concurrent.futures.Future[None] | None = None,
) -> T:
    """Another thread may close the analyzer meanwhile, and its loop then answers nobody."""
    if closed and closed.done():
        work.close()
        raise ValueError("this analyzer is closed")
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        either: list[concurrent.futures.Future[Any]] = [future, closed or future]
        concurrent.futures.wait(either, return_when=concurrent.futures.FIRST_COMPLETED)
        if not future.done():
            raise ValueError("this analyzer is closed")
        return future.result()
    finally:
        with suppress(RuntimeError):  # the loop is closed
            future.cancel()  # after Ctrl-C


def _shut_down(
    loop: asyncio.AbstractEventLoop,
    scorer: Scorer,
    closed: concurrent.futures.Future[None],
    pid: int,
) -> None:
    if os.getpid() != pid:
        return  # the models are the parent's, and the loop's thread did not come along
    closed.set_result(None)
    closing = asyncio.run_coroutine_threadsafe(scorer.__aexit__(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
    # Bounded, because the garbage collector may call this on the loop's own thread.
    concurrent.futures.wait([closing], CLOSING_SECONDS)
