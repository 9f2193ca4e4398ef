"""A post's labels for each head, as people write them."""

from moodstream.feeds.posts import LabelledPost, Rejected, Target
from moodstream.feeds.tags import TAG_HEADS, Tag
from moodstream.models.post.spec import TARGET_LABELS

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


def peer_of(post: LabelledPost) -> LabelledPost | None:
    """From corrections alone, a model would learn that it is always wrong."""
    if not (post.peer_text and post.peer_label):
        return None
    if post.peer_term:
        return LabelledPost(text=post.peer_text, targets=[Target(post.peer_term, post.peer_label)])
    return LabelledPost(text=post.peer_text, label=post.peer_label)


def tags_of(post: LabelledPost) -> dict[str, tuple[str, ...]]:
    """For each head that the post has a label for, the classes that hold."""
    return {
        name: _flag(tag, given) if tag.is_flag else _classes(tag, given)
        for name, tag in TAG_HEADS.items()
        if (given := getattr(post, tag.field)) not in (None, "")
    }


def _flag(tag: Tag, given: object) -> tuple[str, ...]:
    if (answer := _ANSWERS.get(str(given).strip().lower())) is None:
        raise Rejected("invalid_field", f"`{tag.field}` is true or false, not {given!r}")
    return tag.classes if answer else ()


def _classes(tag: Tag, given: list[str]) -> tuple[str, ...]:
    names = {name.strip().lower() for name in given} - {"none"}
    if unknown := names - {*tag.classes, *tag.finer}:
        kind, known = tag.field.removesuffix("s"), ", ".join(tag.classes)
        raise Rejected("invalid_field", f"unknown {kind} {min(unknown)!r}; use {known} or none")
    holding = {tag.finer.get(name, name) for name in names}
    return tuple(name for name in tag.classes if name in holding)
