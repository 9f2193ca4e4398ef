"""From posts to the network's rows and batches, for training and serving alike. Needs no torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from moodstream.models.text.windows import Window, padded

Inputs = Literal["text", "image", "text+image"]
Outputs = dict[str, np.ndarray]  # the network's, for one row
Batch = tuple[int, list[int]]  # a padded length, and the indices of its rows


class Row(NamedTuple):
    """One window of a post. It has token ids, a picture, or both."""

    window: Window  # empty where only a picture is read
    picture: Any = None  # [regions, width], from `picture_of`

    @property
    def inputs(self) -> Inputs:
        return inputs_of(bool(self.window), self.picture is not None)


def inputs_of(has_text: bool, has_image: bool) -> Inputs:
    return "text" if not has_image else "text+image" if has_text else "image"


def windows_to_read(windows: Sequence[Window], has_words: bool, has_image: bool) -> list[Window]:
    """A text that leaves no words, as a bare link does, yields to an image."""
    return [()] if has_image and not has_words else list(windows)


def picture_of(frames: Any) -> Any:
    """frames: [frames, regions, width] of all a post's images, as an array or a tensor.

    They are averaged region by region, so their order and number cannot outvote the text.
    """
    return frames.mean(0)


def row_batches(
    rows: Sequence[Row], by_length: Callable[[list[int]], Iterable[Batch]]
) -> Iterator[Batch]:
    """As `by_length` gives them, with each kind of input apart from the others."""
    kinds = [row.inputs for row in rows]
    for kind in sorted(set(kinds)):
        chosen = [at for at, found in enumerate(kinds) if found == kind]
        for length, found in by_length([len(rows[at].window) for at in chosen]):
            yield length, [chosen[at] for at in found]


def as_arrays(rows: Sequence[Row], length: int) -> dict[str, np.ndarray]:
    """One batch as the arguments of `PostNetwork.forward`."""
    arrays = {}
    if length:
        arrays["tokens"], arrays["mask"] = padded([row.window for row in rows], length)
    if rows[0].picture is not None:
        arrays["picture"] = np.stack([row.picture for row in rows])
    return arrays


def in_row_order(
    batches: Sequence[Batch], outputs: Iterable[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Each row's share of its batch's outputs."""
    found = {}
    for (_, indices), batch in zip(batches, outputs, strict=True):
        for index, values in zip(indices, zip(*batch.values(), strict=True), strict=False):
            found[index] = dict(zip(batch, values, strict=True))
    return [found[index] for index in range(len(found))]
