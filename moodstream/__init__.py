"""Sentiment for social media posts.

>>> with moodstream.load() as analyzer:
...     analyzer.score(["I love it"])[0].label
'positive'
"""

from typing import Any

from feeds.posts import Medium, Post, Video
from stream.analyzer import Analyzer
from stream.errors import StartupError
from stream.records import Failure, Result, VideoResult

__all__ = [
    "Analyzer",
    "Failure",
    "Medium",
    "Post",
    "Result",
    "StartupError",
    "Video",
    "VideoResult",
    "load",
]


def load(**settings: Any) -> Analyzer:
    """Load the models. Takes the settings of `moodstream score`, such as `post_model="runs/mine"`.

    Raises StartupError if a model cannot load, and ValueError for a wrong setting.
    """
    return Analyzer(**settings)
