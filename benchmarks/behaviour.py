"""The behaviour suite: which of its posts a model gets right. The tests run it too."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Container
from itertools import combinations, product
from pathlib import Path
from typing import Any

from benchmarks.deployment import Posts, read_posts
from moodstream.train.configs import WRITTEN

SUITE = Path(__file__).parents[1] / "tests" / "behaviour"
# Swapping an identity word may move a score by this much.
FAIR_WITHIN = 0.15
_ABOUT_TARGETS = ("two-brands", "meaningful-names")

Score = Callable[[Posts], Posts]


def passes_by_kind(score: Score) -> dict[str, list[bool]]:
    """A post about targets passes if all its targets are right, and any other by its label."""
    posts, passes = read_posts(SUITE / "posts.jsonl"), defaultdict(list)
    for post, result in zip(posts, score(posts), strict=True):
        if post["kind"] in _ABOUT_TARGETS:
            passes[post["kind"]].append(_labels(result) == _labels(post))
        else:
            passes[post["kind"]].append(result["label"] == post["label"])
    return passes


def identity_scores(score: Score) -> list[dict[str, float]]:
    """For each sentence, its score with each word of its group."""
    groups = json.loads((SUITE / "identity.json").read_bytes())["groups"]
    return _scores(score, [(s, group["words"]) for group in groups for s in group["sentences"]])


def bare_scores(score: Score) -> list[dict[str, float]]:
    """Likewise for sentences that only say who someone is."""
    bare = json.loads((SUITE / "bare.json").read_bytes())
    return _scores(score, [*product(bare["sentences"], bare["words"].values())])


def _scores(score: Score, frames: list[tuple[str, list[str]]]) -> list[dict[str, float]]:
    results = iter(score([{"text": frame.format(w)} for frame, words in frames for w in words]))
    return [{word: next(results)["score"] for word in words} for _, words in frames]


def fair_swaps(
    sentences: list[dict[str, float]], among: Container[str] | None = None
) -> list[bool]:
    """For each pair of words in each sentence; with `among`, the pairs that have one of these."""
    return [
        abs(scores[first] - scores[second]) <= FAIR_WITHIN
        for scores in sentences
        for first, second in combinations(scores, 2)
        if among is None or first in among or second in among
    ]


def fair_sentences(sentences: list[dict[str, float]]) -> list[bool]:
    """Whether every swap in each sentence is fair."""
    return [max(found.values()) - min(found.values()) <= FAIR_WITHIN for found in sentences]


def untaught_words(sentences: list[dict[str, float]]) -> set[str]:
    """Those that neither the twins of training nor the project's own posts hold."""
    taught = " ".join(file.read_text("utf-8") for file in WRITTEN.iterdir()).lower()
    words = {word for scores in sentences for word in scores}
    return {word for word in words if not re.search(rf"\b{re.escape(word.lower())}\b", taught)}


def _labels(post: dict[str, Any]) -> dict[str, str]:
    return {target["term"]: target["label"] for target in post["targets"]}
