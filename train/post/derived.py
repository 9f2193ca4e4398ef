"""Data sets made from others, to teach what no labelled set shows."""

import random
from dataclasses import replace

from moodstream.models.text.emoji_words import AMBIGUOUS, FEELINGS
from moodstream.train.examples import Example

_POSITIVE = (
    "love it",
    "happy",
    "so funny",
    "fun",
    "delicious",
    "awesome",
    "great",
    "hooray",
    "thanks",
)
_PLAYFUL = FEELINGS["so funny"] + FEELINGS["fun"] + "💀🙃🤷🤔👀"
_THINGS = "☕🍕🚗🚌✈🏠📱💻📷📺📚📅📍📢🎵🎬⚽🏀🌍🌧➡👇👉🔗🔴📦🛒🤔👀😐"


def images_only(examples: list[Example]) -> list[Example]:
    return [replace(e, text=None, back_translation=None) for e in examples if e.images]


def with_pictures(
    examples: list[Example], lender: list[Example], neutral_share: float, rng: random.Random
) -> list[Example]:
    """Give each text the picture of a neutral post, or else of any post. Its label alone stays."""
    pictured = [e for e in lender if e.images]
    neutral = [e for e in pictured if e.label == "neutral"]
    if not neutral:
        return []
    lent = (rng.choice(neutral if rng.random() < neutral_share else pictured) for _ in examples)
    return [
        Example(e.place, e.label, e.text, other.images, e.back_translation, lent_label=other.label)
        for e, other in zip(examples, lent, strict=True)
        if e.label
    ]


def shortened(examples: list[Example], share: float, rng: random.Random) -> list[Example]:
    """Captions are often a few words. Their labels no longer hold; a gate does not use them."""
    return [
        replace(e, text=" ".join((e.text or "").split()[: rng.randrange(5)]), back_translation=None)
        if rng.random() < share
        else e
        for e in examples
    ]


def with_emoji(examples: list[Example], rng: random.Random) -> list[Example]:
    """Add an emoji to each text. These examples are model-labelled, by three rules.

    A feeling decides the label of a neutral text, or of no text. An opinion outlasts a playful
    emoji. A thing changes nothing.
    """
    derived = []
    for example in examples:
        text, label = example.text or "", example.label
        if label != "neutral":
            symbols = _PLAYFUL + _THINGS
        elif rng.random() < 0.25:
            symbols = _THINGS
        else:
            label = rng.choice(("positive", "negative"))
            symbols = "".join(
                group for words, group in FEELINGS.items()
                if (words in _POSITIVE) == (label == "positive")
            )  # fmt: skip
        settled = [symbol for symbol in symbols if symbol not in AMBIGUOUS]
        symbol = rng.choice(settled)
        if example.label == "neutral" and rng.random() < 0.15:
            # The emoji alone; or nothing at all, which is what a bare link leaves.
            text, symbol = "", rng.choice((symbol, "")) if label == "neutral" else symbol
        text = f"{symbol} {text}" if rng.random() < 0.15 else f"{text} {symbol}"
        derived.append(replace(example, text=text, label=label, back_translation=None))
    return derived
