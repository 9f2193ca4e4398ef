"""Examples that teach whom a feeling is about, and that a name's own meaning says nothing."""

import random
import re
from dataclasses import replace

from moodstream.train.examples import Example

_MEANINGFUL = """
Happy Lucky Best Perfect Love Joy Smile Lovely Brilliant Wonder Super Bliss Sunny Golden Honest
Innocent Fabulous Magic Prime Victory Delight Heaven Angel Trusty Sweet Good Great Nice Awesome
Pure Easy Smart Fresh Friendly Glory Hope Paradise Premium Ultimate Wow Cheerful Excellent Kind
Nasty Ugly Bad Evil Poison Toxic Rotten Dirty Angry Grumpy Crash Panic Riot Havoc Killer Dead Sad
Broken Lazy Stupid Cheap Wicked Monster Devil Hell Fail Slack Trash Rage Fear Bitter Sour Lost
Worst Slow Crazy Filthy Awful Misery Disaster Junk Hate Grim Fake Greedy Rude Chaos Discord Shame
""".split()  # noqa: SIM905
_THINGS = """
Target Apple Shell Gap Orange Next Boots Square Zoom Dove Tide Sky Three Delta United Mint Nest
Goat Panda Duck Fox Burger Pizza Coffee Bank Air Mobile Games Foods Motors Energy Wear Cart Box
Labs Books Hotels Taxi Post Pay Fitness Kitchen Studio Market Brewing Records Travel Cloud Home
""".split()  # noqa: SIM905
_SYLLABLES = [first + vowel for first in "bdfgklmnprstvz" for vowel in "aeiou"]
_ENDINGS = ("", "", "x", "ly", "n", "ra", "tel", "co", "r", "s")
_JOINTS = (". ", ". ", " ", "! ", " - ", "\n", ". Meanwhile ", "... ")
# Longer ones cost more, and teach no more.
JOINED_CHARS = 110
MOST_FACTS = 5


def invented_name(rng: random.Random) -> str:
    coined = "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3))) + rng.choice(_ENDINGS)
    meaningful, thing = rng.choice(_MEANINGFUL), rng.choice(_THINGS)
    forms = {
        f"{meaningful} {thing}": 7,
        meaningful: 2,
        f"{meaningful}{thing}": 1.5,
        f"#{meaningful}{thing}": 1,
        thing: 2,
        thing.lower(): 0.7,
        coined.title(): 1.5,
        coined: 0.7,
        f"@{coined}": 4,
    }
    return rng.choices(list(forms), list(forms.values()))[0]


def renamed(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    pool = [e for e in examples if e.targets and e.text]
    return [with_other_names(rng.choice(pool), rng) for _ in range(count if pool else 0)]


def with_other_names(example: Example, rng: random.Random) -> Example:
    """Give every target another name. All labels stay."""
    names = {term: invented_name(rng) for term, _ in example.targets}
    if not names or len(set(names.values())) < len(names):
        return example
    targets = tuple((names[term], label) for term, label in example.targets)
    return replace(example, text=_with_names(example.text or "", names), targets=targets)


def joined(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Two posts with different labels as one. Each name keeps its own verdict."""
    pool = [e for e in examples if e.targets and e.label and len(e.text or "") <= JOINED_CHARS]
    made = []
    for first, second in (rng.choices(pool, k=2) for _ in range(2 * count if pool else 0)):
        texts = (first.text or "").rstrip(". "), second.text or ""
        apart = not _names_any(texts[0], second) and not _names_any(texts[1], first)
        if apart and first.label != second.label:
            opinions = {first.label, second.label} - {"neutral"}
            label = opinions.pop() if len(opinions) == 1 else None
            text = rng.choice(_JOINTS).join(texts)
            made.append(Example(first.place, label, text, targets=first.targets + second.targets))
    return made


def among_facts(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """A short post among neutral ones. It keeps its label, and its names their verdicts."""
    pool = [e for e in examples if e.label and e.text and len(e.text) <= JOINED_CHARS]
    facts = [f"{(e.text or '').rstrip('. ')}." for e in pool if e.label == "neutral"]
    made = []
    for post in rng.choices(pool, k=count) if facts else ():
        drawn = rng.choices(facts, k=rng.randint(2, MOST_FACTS))
        texts = [fact for fact in drawn if not _names_any(fact, post)]
        texts.insert(rng.randint(0, len(texts)), f"{(post.text or '').rstrip('. ')}.")
        made.append(Example(post.place, post.label, " ".join(texts), targets=post.targets))
    return made


def label_from_targets(examples: list[Example]) -> list[Example]:
    """A review that only praises, or only blames, has that label as a whole."""
    made = []
    for example in examples:
        labels = {label for _, label in example.targets}
        whole = labels.pop() if labels in ({"positive"}, {"negative"}) else None
        made.append(replace(example, label=example.label or whole))
    return made


def _with_names(text: str, names: dict[str, str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"[@#]?(?<![A-Za-z])({longest_first})(?![A-Za-z])"
    return re.sub(pattern, lambda old: names[old[1]], text)


def _names_any(text: str, example: Example) -> bool:
    return any(term.lower() in text.lower() for term, _ in example.targets)
