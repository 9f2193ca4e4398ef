"""Ways of writing that real posts show too seldom to be learnt: ratings, masks and `/s`."""

import random
import re
from dataclasses import replace

from moodstream.feeds.tags import TAG_HEADS
from moodstream.train.examples import Example
from moodstream.train.post.names import invented_name

# Longer ones cost more, and teach no more.
SHORT_CHARS = 90
_SWEARING = re.compile(
    r"(?i)\b(?:\w*fuck\w*|\w*shit\w*|crap\w*|damn\w*|ass(?:holes?)?|bitch\w*|piss\w*|suck\w*"
    r"|bastards?|dicks?|trash|garbage|hell|scam\w*|stupid|mierda|merde|merda|schei[sß]+e|говно)\b"
)
_DISGUISES = {"a": "@", "i": "1!", "o": "0", "e": "3", "s": "$"}
_NUMBERS = ("zero", "one", "two", "three", "four", "five")
_STARS = ("stars", "stars", "star rating", "estrellas", "étoiles", "Sterne", "stelle", "estrelas")
_OUT_OF = ("/", "/", "/", " / ", " out of ", " out of ", " of ", " de ", " sur ", " von ", " из ")
_FRAMES = (
    "{rating}", "{rating}.", "{name} {rating}", "{name} - {rating}", "{name}: {rating}",
    "{rating} for {name}", "{name} gets {rating} from me", "I give {name} {rating}",
    "My rating for {name} is {rating}", "{rating}, {name}", "Tried {name} today. {rating}",
    "{name} review ({rating})", "Just rated {name} {rating}",
)  # fmt: skip


def rated(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """A rating, alone or beside a name or a post that agrees with it. It is the opinion."""
    short = [e for e in examples if e.label and len(e.text or "") <= SHORT_CHARS]
    pool, made = [e for e in short if e.label != "neutral"], []
    for example in (rng.choice(pool) for _ in range(count if pool else 0)):
        label = rng.choice(("negative", "positive"))
        if rng.random() < 0.15:
            rating = _rating(example.label == "positive", rng)
            made.append(replace(example, text=f"{example.text} {rating}"))
            continue
        name, frame = invented_name(rng), rng.choice(_FRAMES)
        text = frame.format(name=name, rating=_rating(label == "positive", rng))
        targets = ((name, label),) if "{name}" in frame else ()
        made.append(Example(example.place, label, text[0].upper() + text[1:], targets=targets))
    return made


def _rating(high: bool, rng: random.Random) -> str:
    most = rng.choice((5, 5, 5, 10, 10, 10, 10, 100))
    given = rng.randint(most * 4 // 5, most) if high else rng.randint(0, most * 2 // 5)
    forms = [f"{given}{rng.choice(_OUT_OF)}{most}"]
    if most == 5:
        stars = "star" if given == 1 and rng.random() < 0.7 else rng.choice(_STARS)
        forms += [f"{given} {stars}", f"{_NUMBERS[given]} {stars}", f"{given} out of 5 stars"]
        forms += ["★" * given + "☆" * (5 - given)] if given else []
    return rng.choice(forms)


def respelled(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Two thirds have their swearing masked. The rest are praise or sarcasm, marked with `/s`."""
    short = [e for e in examples if len(e.text or "") <= SHORT_CHARS]
    swearing = [e for e in short if _SWEARING.search(e.text or "")]
    glad = [e for e in short if e.label == "positive" or e.tags.get("sarcasm")]
    made = []
    for _ in range(count // 3):
        for example in rng.choices(swearing, k=2) if swearing else ():
            text = _SWEARING.sub(lambda word: _masked(word[0], rng), example.text or "")
            made.append(replace(example, text=text))
        if glad:
            example = rng.choice(glad)
            targets = tuple((n, "negative" if v == "positive" else v) for n, v in example.targets)
            text, tags = f"{example.text} /s", {"sarcasm": TAG_HEADS["sarcasm"].classes}
            made.append(Example(example.place, "negative", text, targets=targets, tags=tags))
    return made


def _masked(word: str, rng: random.Random) -> str:
    vowel = next((at for at, letter in enumerate(word) if at and letter in "aeiouAEIOU"), 1)
    hidden = rng.choice((1, 1, 1, 2, len(word) - vowel - 1, len(word) - vowel)) or 1
    mask = "*" * hidden
    if rng.random() < 0.3:
        mask, hidden = rng.choice(_DISGUISES.get(word[vowel].lower(), "*#")), 1
    return word[:vowel] + mask + word[vowel + hidden :]
