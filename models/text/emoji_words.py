"""Words that stand in for emoji, so that every backbone can read them.

Unicode names describe the drawing ("face with steam from nose"), not what people mean by it.
Emoji with a settled feeling get that feeling here (model-labelled); the rest keep their name.
"""

import re
from itertools import count

import emoji
import regex

from moodstream.models.text.edited import Edited

# Each grows twelvefold, and those after this many add nothing to the feeling.
MOST_EMOJI = 1000

FEELINGS = {
    "love it": "😍🥰😘😻❤🧡💛💚💙💜🖤🤍🤎🩷🩵💕💞💓💗💖💘💝💟❣♥🫶😚😙😽💌💑💏",
    "happy": "😀😃😄😁😊☺🙂😇🤗😺😸😌",
    "so funny": "😂🤣😆😹",
    "fun": "😉😜😝😛🤪🤭😗",
    "delicious": "😋🤤",
    "awesome": "🤩😎🔥💯🙌💪🌟✨🤘🏆🥇",
    "great": "👍👌👏🤙✌⭐",
    "hooray": "🎉🎊🥳🥂🍾",
    "thanks": "🙏💐",
    "angry": "😠😡🤬👿😤💢😾",
    "so sad": "😢😭😿💔😞😔😥🥀",
    "unhappy": "☹🙁😟😕🫤😓",
    "awful": "😣😖😫😩",
    "disgusting": "🤢🤮💩",
    "annoyed": "🙄😒😑🤦",
    "scared": "😨😰😱😧😦🙀",
    "feeling sick": "🤒🤕",
    "bad": "👎",
    "ridiculous": "🤡",
    "screw you": "🖕",
}
_FEELING_OF = {symbol: words for words, symbols in FEELINGS.items() for symbol in symbols}
# These mean delight in one post and misery in the next, so the model is left to judge.
AMBIGUOUS = {
    "🔥": "fire",
    "😭": "sobbing",
    "🙏": "praying",
    "🙂": "smile",
    "👏": "clapping",
    "😩": "groan",
}
_IN_CONTEXT = _FEELING_OF | AMBIGUOUS
# Skin tone, gender and presentation never change the feeling.
_VARIATION = re.compile("[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f]|\u200d[\u2640\u2642]")
# In short runs, because the library takes quadratic time over joiners.
_RUN = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Component}]{1,128}")
_REPEATED = re.compile(r"( \([^()]+\) )(?:\s*\1)+")


def spell_emoji(text: Edited, *, in_context: bool) -> None:
    """Write each emoji as words in brackets; a run that says the same thing counts once."""
    spelled, words_of = count(), _IN_CONTEXT if in_context else _FEELING_OF

    def spell(symbols: str, entry: dict[str, str]) -> str:
        name = re.sub(r"[_:()]+", " ", entry["en"]).strip().lower()
        return f" ({words_of.get(symbols, name)}) " if next(spelled) < MOST_EMOJI else " "

    text.replace(_VARIATION, "")
    text.replace(_RUN, lambda run: emoji.replace_emoji(run[0], spell))
    text.replace(_REPEATED, r"\1")
