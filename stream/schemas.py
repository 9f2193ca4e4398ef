"""JSON Schemas of the records, made from their classes."""

from typing import Any, Literal

import msgspec

from moodstream.feeds.posts import Deleted, Post
from moodstream.records.results import Failure, Result, VideoResult
from moodstream.records.trends import Trend

Kind = Literal["post", "result", "error", "delete", "trend"]
_CLASSES: dict[Kind, list[Any]] = {
    "post": [Post],
    "result": [Result, VideoResult],
    "error": [Failure],
    "delete": [Deleted],
    "trend": [Trend],
}


def schema_of(kind: Kind) -> dict[str, Any]:
    choices, classes = msgspec.json.schema_components(_CLASSES[kind])
    if kind == "post":
        # The parser checks these itself, since the classes cannot say them.
        classes["Post"]["properties"]["id"]["anyOf"].append({"type": "number"})
        classes["Post"]["anyOf"] = _given("text", "images", "video")
        for medium in ("Medium", "Video"):
            classes[medium]["oneOf"] = _given("url", "data", "path")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"moodstream {kind}",
        **(choices[0] if len(choices) == 1 else {"anyOf": list(choices)}),
        "$defs": classes,
    }


def _given(*names: str) -> list[dict[str, Any]]:
    return [{"required": [n], "properties": {n: {"not": {"type": "null"}}}} for n in names]
