"""Which posts are worth a reader's time."""

from typing import Any

NEGATIVE_STARS, POSITIVE_STARS = 2, 4


def doubt(post: dict[str, Any], result: dict[str, Any]) -> float:
    """Higher where a model is unsure, at odds with the writer, or at odds with itself."""
    shares = result["probabilities"]
    found = 1 - max(shares.values())
    if known := _known_label(post):
        found += (1 - shares[known]) / 2
    if any(target["label"] != result["label"] for target in result.get("targets", ())):
        found += 0.25
    return float(found)


def _known_label(post: dict[str, Any]) -> str | None:
    """By the writer's own rating, or by a public set's guide."""
    if (stars := post.get("stars")) is not None:
        return (
            "negative"
            if stars <= NEGATIVE_STARS
            else "positive"
            if stars >= POSITIVE_STARS
            else None
        )
    if (recommended := post.get("recommended")) is not None:
        return "positive" if recommended else "negative"
    return post.get("label")
