"""Twins that differ only in a word for someone's identity, which must not move the verdict."""

import random
import re
from dataclasses import replace
from functools import cache

import yaml

from moodstream.train.configs import WRITTEN
from moodstream.train.examples import Example

_PERSON = re.compile(
    r"\b(?:[Mm]y|[Oo]ur|[Tt]he|[Tt]his|[Tt]hat|[Yy]our) (?=(?:friend|man|woman|guy|girl|lady|driver"
    r"|doctor|teacher|neighbou?r|boss|manager|waiter|waitress|server|staff|owner|family|kid|son"
    r"|daughter|brother|sister|wife|husband|partner|colleague|agent|people|chef|player|fan)s?\b)"
)


@cache
def _groups() -> list[dict[str, list[str]]]:
    return yaml.safe_load((WRITTEN / "identity.yaml").read_bytes())


def identity_twins(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """A third each: real posts with their word swapped, real posts with one put in, and frames."""
    english = [group for group in _groups() if "lang" not in group]
    group_of = {word.lower(): group for group in english for word in group["words"]}
    known = re.compile(
        rf"\b(?:{'|'.join(sorted(group_of, key=len, reverse=True))})\b", re.IGNORECASE | re.ASCII
    )
    adjectives = [group for group in english if group.get("before_nouns")]
    labelled = [replace(e, targets=(), tags={}, unnamed=None) for e in examples if e.label]
    naming, peopled = (
        [(e, found) for e in labelled if (found := pattern.search(e.text or ""))]
        for pattern in (known, _PERSON)
    )
    made = []
    for _ in range(count // 3):
        if naming:
            example, found = rng.choice(naming)
            other = rng.choice(group_of[found[0].lower()]["words"])
            made.append(_twinned(example, *found.span(), other))
        if peopled:
            example, found = rng.choice(peopled)
            word = rng.choice(rng.choice(adjectives)["words"])
            made.append(_twinned(example, found.end(), found.end(), f"{word} "))
        made.append(_from_a_frame(rng))
    return made


def identity_frames(_: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Frames alone. They cost little, and a word counts for most where it is all that is said."""
    return [_from_a_frame(rng) for _ in range(count)]


def _twinned(example: Example, start: int, end: int, new: str) -> Example:
    text = example.text or ""
    return replace(example, twin=text[:start] + new + text[end:])


def _from_a_frame(rng: random.Random) -> Example:
    (group,) = rng.choices(_groups(), [len(found["neutral"]) for found in _groups()])
    label = rng.choice(("neutral", "neutral", "neutral", "positive", "negative"))
    frame, words = rng.choice(group[label]), rng.sample(group["words"], 2)
    return Example("identity.yaml", label, frame.format(words[0]), twin=frame.format(words[1]))
