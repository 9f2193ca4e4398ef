"""From the network's outputs for a post's rows to the fields of its result. Imports no torch."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from moodstream.models.post.rows import Inputs, Outputs
from moodstream.models.post.spec import TARGET_LABELS, Calibrated, PostSpec, TagName
from moodstream.models.spec import DECIMALS
from moodstream.models.text.tokens import Place
from moodstream.models.text.windows import window_weights

Shares = TypeVar("Shares", bound=Any)  # an array or a tensor


def sentiment(spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs) -> np.ndarray:
    """The post's calibrated probabilities, in the order of the labels."""
    return _joined(spec, rows, inputs)[0]


def with_picture(words: Shares, picture: Shares) -> Shares:
    """The picture shares out what the words leave to neutral, so it cannot reverse clear words."""
    joined = words + words[1] * picture
    joined[1] = words[1] * picture[1]
    return joined


def is_settled(spec: PostSpec, words: Sequence[Outputs]) -> bool:
    """Whether the words give a feeling more than half, so that no picture can change the label."""
    return bool(sentiment(spec, words, "text")[::2].max() > 0.5)


def read_out(
    spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs, has_words: bool
) -> dict[str, Any]:
    """`probabilities`, and a field for each head of tags."""
    shares, weights = _joined(spec, rows, inputs)
    fields = {"probabilities": _by_name(spec.labels, shares)}
    for name, head in spec.architecture.tags.items() if has_words else ():
        fields[name] = _by_name(
            head.classes, weights @ tag_shares(spec, name, [r[name] for r in rows])
        )
    return fields


def read_targets(
    spec: PostSpec, rows: Sequence[Outputs], names: Sequence[Sequence[Place]]
) -> list[dict[str, float] | None]:
    """The verdict on each name; None if the model cannot tell."""
    if not (spec.architecture.targets and any(names)):
        return [None] * len(names)
    tokens = [row["targets"] for row in rows]
    found = (name_logits(spec, tokens, places) if places else None for places in names)
    return [_by_name(TARGET_LABELS, name_shares(spec, own)) if own else None for own in found]


def name_logits(spec: PostSpec, tokens: Sequence[Shares], places: Sequence[Place]) -> list[Shares]:
    """All that a post says of a name, from the target head's logits for each window's tokens.

    Each place gives a verdict. So does each window without the name, by its first token: the
    window's feeling, unless that is about a name of its own.
    """
    logits = [tokens[window][part].mean(0) for window, part in places]
    if spec.architecture.from_post:
        naming = {place.window for place in places}
        logits += [found[0] for window, found in enumerate(tokens) if window not in naming]
    return logits


def name_shares(spec: PostSpec, logits: ArrayLike) -> np.ndarray:
    """A name's verdicts are joined as a post's windows are."""
    shares = _softmax(_calibrated(spec, "targets", logits))
    return window_weights(shares, TARGET_LABELS) @ shares


def tag_shares(spec: PostSpec, name: TagName, logits: ArrayLike) -> np.ndarray:
    return (1 + np.tanh(_calibrated(spec, name, logits) / 2)) / 2


def _joined(
    spec: PostSpec, rows: Sequence[Outputs], inputs: Inputs
) -> tuple[np.ndarray, np.ndarray]:
    """The post's probabilities, and the weight of each window."""
    kind = "text" if spec.architecture.gate else inputs
    shares = _softmax(_calibrated(spec, kind, [row["sentiment"] for row in rows]))
    weights = window_weights(shares, spec.labels)
    if "picture" not in rows[0]:
        return weights @ shares, weights
    # A picture counts only as far as it does beside every window, as a meme's backdrop does not.
    picture = max((row["picture"] for row in rows), key=lambda shown: shown[1])
    # After the windows are joined, or a neutral one would turn the picture against the others.
    return with_picture(weights @ shares, picture), weights


def _calibrated(spec: PostSpec, name: Calibrated, logits: ArrayLike) -> np.ndarray:
    exact, calibration = np.array(logits, np.float64), spec.calibration.get(name)
    return exact / calibration.temperature + calibration.bias if calibration else exact


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _by_name(classes: list[str], values: np.ndarray) -> Any:
    if not np.isfinite(values).all():
        raise ArithmeticError("the model gave probabilities that are not finite")
    rounded = values.round(DECIMALS).tolist()
    return dict(zip(classes, rounded, strict=True)) if len(classes) > 1 else rounded[0]
