"""Words that stand in for emoji, so that every backbone can read them.

Unicode names describe the drawing ("face with steam from nose"), not what people mean by it.
Emoji with a settled feeling get that feeling here (model-labelled); the rest keep their name.
"""

import re
from itertools import count

import emoji
import regex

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
# Skin tone, gender and presentation never change the feeling.
_VARIATION = re.compile("[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f]|\u200d[\u2640\u2642]")
# In short runs, because the library takes quadratic time over joiners.
_RUN = regex.compile(r"[\p{Extended_Pictographic}\p{Emoji_Component}]{1,128}")
_REPEATED = re.compile(r"( \([^()]+\) )(?:\s*\1)+")


def spell_emoji(text: str) -> str:
    """Write each emoji as words in brackets; a run that says the same thing counts once."""
    spelled = count()

    def spell(symbols: str, entry: dict[str, str]) -> str:
        return _words(symbols, entry) if next(spelled) < MOST_EMOJI else " "

    text = _RUN.sub(lambda run: emoji.replace_emoji(run[0], spell), _VARIATION.sub("", text))
    return _REPEATED.sub(r"\1", text)


def _words(symbols: str, entry: dict[str, str]) -> str:
    name = re.sub(r"[_:()]+", " ", entry["en"]).strip().lower()
    return f" ({_FEELING_OF.get(symbols, name)}) "
