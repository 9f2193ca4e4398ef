"""A post's labels for each head, as people write them."""

from moodstream.feeds.posts import LabelledPost, Rejected, Target
from moodstream.models.post.spec import TARGET_LABELS

# Ekman's six, with the finer emotions that GoEmotions (Demszky et al. 2020) files under each.
EMOTIONS = {
    "anger": "annoyance disapproval",
    "disgust": "",
    "fear": "nervousness",
    "joy": "admiration amusement approval caring desire excitement gratitude love optimism pride "
    "relief",
    "sadness": "disappointment embarrassment grief remorse",
    "surprise": "confusion curiosity realization",
}
_EMOTION_OF = {name: main for main, finer in EMOTIONS.items() for name in (main, *finer.split())}
_NO_EMOTION = {"neutral", "none", "trust", "anticipation"}
_ANSWERS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def label_of(post: LabelledPost) -> str | None:
    return None if post.label is None else str(post.label).strip() or None


def targets_of(post: LabelledPost) -> tuple[tuple[str, str], ...]:
    """Those with a label."""
    labelled = {
        target.term: str(target.label).strip().lower()
        for target in post.targets or ()
        if isinstance(target, Target) and target.label not in (None, "")
    }
    for term, label in labelled.items():
        if label not in TARGET_LABELS:
            raise Rejected(
                "invalid_field", f"{term!r} has the label {label!r}, not one of {TARGET_LABELS}"
            )
    return tuple(labelled.items())


def emotions_of(post: LabelledPost) -> tuple[str, ...] | None:
    if post.emotions is None:
        return None
    given = {name.strip().lower() for name in post.emotions} - _NO_EMOTION
    if unknown := given - _EMOTION_OF.keys():
        known = ", ".join(EMOTIONS)
        raise Rejected("invalid_field", f"unknown emotion {min(unknown)!r}; use {known} or none")
    return tuple(sorted({_EMOTION_OF[name] for name in given}))


def sarcasm_of(post: LabelledPost) -> bool | None:
    if post.sarcastic in (None, ""):
        return None
    if (answer := _ANSWERS.get(str(post.sarcastic).strip().lower())) is None:
        raise Rejected("invalid_field", f"`sarcastic` is true or false, not {post.sarcastic!r}")
    return answer
