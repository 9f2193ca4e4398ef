"""Sentiment for social media posts.

>>> with moodstream.load() as analyzer:
...     analyzer.score(["I love it"])[0].label
'positive'
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moodstream.analyzer import Analyzer, load
    from moodstream.errors import StartupError
    from moodstream.feeds.posts import Medium, Post, Target, Video
    from moodstream.records.results import Failure, Result, TargetResult, VideoResult

# Here, before any library reads them. Each would contact its makers unasked.
for _switch in (
    "ORT_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_TELEMETRY",
    "DISABLE_SAFETENSORS_CONVERSION",
):
    os.environ.setdefault(_switch, "1")

__all__ = [
    "Analyzer",
    "Failure",
    "Medium",
    "Post",
    "Result",
    "StartupError",
    "Target",
    "TargetResult",
    "Video",
    "VideoResult",
    "load",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the models and kernels import where no service library is installed.
    if name in __all__:
        for home in ("feeds.posts", "errors", "records.results", "analyzer"):
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
