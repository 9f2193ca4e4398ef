"""Words that stand in for emoji, so that every backbone can read them.

Unicode names describe the drawing ("face with steam from nose"), not what people mean by it.
Emoji with a settled feeling get that feeling here (model-labelled); the rest keep their name.
"""

import re

import emoji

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
_REPEATED = re.compile(r"( \([^()]+\) )(?:\s*\1)+")


def spell_emoji(text: str) -> str:
    """Write each emoji as words in brackets; a run that says the same thing counts once."""
    return _REPEATED.sub(r"\1", emoji.replace_emoji(_VARIATION.sub("", text), _words))


def _words(symbols: str, entry: dict[str, str]) -> str:
    name = re.sub(r"[_:()]+", " ", entry["en"]).strip().lower()
    return f" ({_FEELING_OF.get(symbols, name)}) "
