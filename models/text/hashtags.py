"""A hashtag as the words that it runs together."""

from functools import lru_cache

# A shorter run is seldom more than one word, and a longer one seldom words at all.
_GUESSED_LETTERS = range(6, 41)
_LETTERS_PER_WORD = 2.6


def split_hashtag(tag: str) -> str:
    pieces = []
    for before, letter, after in zip(f" {tag}", tag, f"{tag[1:]} ", strict=False):
        starts_word = letter.isupper() and (before.islower() or after.islower())
        if starts_word or letter.isdigit() != before.isdigit():
            pieces.append(" ")
        pieces.append(letter)
    marked = "".join(pieces).replace("_", " ").lower()
    runs = marked.split()
    # Where the writer has marked the words, there is nothing to guess.
    unmarked = len(runs) == 1 and len(runs[0]) in _GUESSED_LETTERS and runs[0].isascii()
    return _english_words(runs[0]) if unmarked else marked


@lru_cache(10_000)
def _english_words(run: str) -> str:
    """A name, or another language, falls into fragments. It then stays whole."""
    import wordninja  # here, since its word list takes a moment to load

    words = wordninja.split(run)
    stray_letter = any(len(word) == 1 and word not in "ai" for word in words)
    return run if stray_letter or len(run) < _LETTERS_PER_WORD * len(words) else " ".join(words)
