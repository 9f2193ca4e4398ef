"""Which of the passages on a clip's screen say something new. Imports no torch."""

from collections.abc import Iterable

from moodstream.models.text.preparation import prepare_text

# Compared by runs of this many bytes, since speech and print are both read with mistakes.
RUN_BYTES = 8
REPEATED_SHARE = 0.8


def new_passages(passages: Iterable[str], spoken: str = "") -> list[str]:
    """In their order, without any that repeats the speech or another, or is a part of one."""
    letters = {passage: _letters(passage) for passage in passages}
    said, kept = _letters(spoken), set()
    known = set(_runs(said))
    # The longest first, since a caption may grow word by word.
    for passage, own in sorted(letters.items(), key=lambda pair: -len(pair[1])):
        runs = _runs(own)
        repeated = {
            at + step for at, run in enumerate(runs) if run in known for step in range(RUN_BYTES)
        }
        if len(repeated) < REPEATED_SHARE * len(own) and own not in said:
            kept.add(passage)
            known.update(runs)
            said += b" " + own
    return [passage for passage in letters if passage in kept]


def _letters(text: str) -> bytes:
    return "".join(filter(str.isalnum, prepare_text(text).casefold())).encode()


def _runs(letters: bytes) -> list[bytes]:
    return [letters[at : at + RUN_BYTES] for at in range(len(letters) - RUN_BYTES + 1)]
