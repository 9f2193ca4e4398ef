"""Results as JSON Lines, each with its post's text, unless the same file deletes that post."""

import pickle
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import parse_object, to_json
from moodstream.stream.pipeline.in_order import Scored

WORDS = ("text", "transcript", "image_text", "segments")
_ANY_DEPTH = Limits(max_json_depth=500, max_json_values=2**30)


class ScoredLines:
    """They wait on disk until the end, since a delete comes after its post."""

    def __init__(self, path: Path) -> None:
        self._spool, self._count = tempfile.TemporaryFile(dir=path.parent), 0  # noqa: SIM115
        self._deleted: set[str] = set()

    def add(self, scored: Scored) -> None:
        if scored.deleted:
            self._deleted.add(scored.deleted)
        if scored.output:
            text = {"text": scored.post.text} if scored.post and scored.post.text else {}
            pickle.dump((ids_of(scored), to_json(fields_of(scored) | text)), self._spool)
            self._count += 1

    def write(self, file: BinaryIO) -> None:
        with self._spool:
            self._spool.seek(0)
            for _ in range(self._count):
                ids, line = pickle.load(self._spool)
                if not self._deleted.isdisjoint(ids):
                    kept = {
                        k: v for k, v in parse_object(line, _ANY_DEPTH).items() if k not in WORDS
                    }
                    line = to_json(kept | {"deleted": True})
                file.write(line + b"\n")


def fields_of(scored: Scored) -> dict[str, Any]:
    return msgspec.to_builtins(scored.output, builtin_types=[Decimal])


def ids_of(scored: Scored) -> list[str]:
    """Its own, and that of the post that it reposts."""
    meta = scored.post and scored.post.meta
    original = meta.get("repost_of") if isinstance(meta, dict) else None
    return [
        found for found in (scored.output and scored.output.id, original) if isinstance(found, str)
    ]
