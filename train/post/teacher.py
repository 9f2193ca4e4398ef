"""Distillation: a trained model whose answers another learns to give."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from moodstream.models.post.model import PostModel
from moodstream.models.post.spec import HEADS
from moodstream.models.runtime.probes import TEXTS
from moodstream.models.store.folder import find_model
from moodstream.models.text.windows import Window, padded
from moodstream.train.config import TrainingError
from moodstream.train.post.config import Losses
from moodstream.train.post.losses import Tensors, drift


class Teacher:
    """It reads the student's own tokens, so their verdicts on each token can be compared."""

    def __init__(self, name: str, student: PostModel) -> None:
        model = PostModel.load(find_model(name, "post"), student.dtype, pictures=False)
        texts = model.text, student.text
        if len({text and str(text.reader.word_tokens(TEXTS)) for text in texts}) > 1:
            raise TrainingError("`teacher` must have the vocabulary of the model that it teaches")
        if model.spec.labels != student.spec.labels:
            raise TrainingError(f"`teacher` has other classes: {model.spec.labels}")
        self._model = model.for_serving().to(student.device)

    def losses(
        self, windows: Sequence[Window], outputs: Sequence[Tensors], weights: Losses
    ) -> list[Tensor]:
        """`outputs` are the student's for these windows. Those beside a picture are passed over."""
        pairs = zip(windows, outputs, strict=False)
        if not (read := [(w, found) for w, found in pairs if w and "picture" not in found]):
            return []
        arrays = padded([window for window, _ in read], max(len(window) for window, _ in read))
        tokens, mask = (torch.from_numpy(array).to(self._model.device) for array in arrays)
        with torch.no_grad():
            taught = with_states(self._model, {"tokens": tokens, "mask": mask})
        losses = []
        for at, (window, found) in enumerate(read):
            for head in (head for head in HEADS if head in taught and head in found):
                answers = taught[head][at, : len(window)] if head == "targets" else taught[head][at]
                losses.append(weights.distil * drift(head, found[head], answers))
            states, goal = found["states"][: len(window)], taught["states"][at, : len(window)]
            if states.shape == goal.shape:
                losses.append(weights.states * functional.mse_loss(states, goal) / goal.var())
        return losses


def with_states(model: PostModel, given: Tensors) -> Tensors:
    """The model's outputs, and its text backbone's as `states`."""
    given = dict(given)
    if "tokens" in given:
        given["states"] = model.states(given.pop("tokens"), given["mask"])
    return model(**given) | {"states": given["states"]}
