"""Distillation: a trained model whose answers another learns to give."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor
from torch.nn import functional

from moodstream.models.post.model import PostModel
from moodstream.models.post.rows import Row
from moodstream.models.post.spec import HEADS, PostSpec
from moodstream.models.runtime.choice import load_runtime
from moodstream.models.store.folder import find_model, read_spec
from moodstream.models.text.windows import Window, padded
from moodstream.train.config import TrainingError
from moodstream.train.post.config import Losses
from moodstream.train.post.losses import Tensors, drift


class Teacher:
    """It reads the student's own tokens, so their verdicts on each token can be compared."""

    def __init__(self, name: str, student: PostModel, weights: Losses) -> None:
        folder, self._weights = find_model(name, "post"), weights
        if (labels := read_spec(folder, PostSpec).labels) != student.spec.labels:
            raise TrainingError(f"`teacher` has other classes: {labels}")
        if student.device.type == "cpu" and not weights.states:
            # The service's int8 build is the faster way, but gives no states.
            cores = torch.get_num_threads()
            each_core = ThreadPoolExecutor(cores).map
            self._runtime, reader, _ = load_runtime(folder, "cpu", "auto", each_core, cores)
            torch.set_num_threads(cores)
            self._answers = self._as_served
        else:
            model = PostModel.load(folder, student.dtype, pictures=False)
            self._model = model.for_serving().to(student.device)
            self._answers, reader = self._with_states, model.text.reader if model.text else None
        if not (reader and student.text) or reader.vocabulary() != student.text.reader.vocabulary():
            raise TrainingError("`teacher` must have the vocabulary of the model that it teaches")

    def losses(self, windows: Sequence[Window], outputs: Sequence[Tensors]) -> list[Tensor]:
        """`outputs` are the student's for these windows. Those beside a picture are passed over."""
        pairs = zip(windows, outputs, strict=False)
        if not (read := [(w, found) for w, found in pairs if w and "picture" not in found]):
            return []
        losses = []
        for (window, found), taught in zip(read, self._answers([w for w, _ in read]), strict=True):
            for head in (head for head in HEADS if head in taught and head in found):
                answers = taught[head][: len(window)] if head == "targets" else taught[head]
                losses.append(self._weights.distil * drift(head, found[head], answers))
            if "states" in taught:
                states, goal = (side["states"][: len(window)] for side in (found, taught))
                if states.shape == goal.shape:
                    missed = functional.mse_loss(states, goal) / goal.var()
                    losses.append(self._weights.states * missed)
        return losses

    def _as_served(self, windows: list[Window]) -> list[Tensors]:
        rows = self._runtime.run([*map(Row, windows)])
        return [{head: torch.tensor(row[head]) for head in HEADS if head in row} for row in rows]

    @torch.no_grad()
    def _with_states(self, windows: list[Window]) -> list[Tensors]:
        arrays = padded(windows, max(map(len, windows)))
        tokens, mask = (torch.from_numpy(array).to(self._model.device) for array in arrays)
        found = with_states(self._model, {"tokens": tokens, "mask": mask})
        return [{name: value[at] for name, value in found.items()} for at in range(len(windows))]


def with_states(model: PostModel, given: Tensors) -> Tensors:
    """The model's outputs, and its text backbone's as `states`."""
    given = dict(given)
    if "tokens" in given:
        given["states"] = model.states(given.pop("tokens"), given["mask"])
    return model(**given) | {"states": given["states"]}
