"""MLFC and its objective, as one module that takes rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.post.model import PostModel
from moodstream.models.runtime.device import autocast
from moodstream.train.learner import Learner
from moodstream.train.post.config import PostConfig
from moodstream.train.post.evaluation import predict_posts
from moodstream.train.post.features import Features, Window
from moodstream.train.post.losses import Objective
from moodstream.train.post.metrics import measure
from moodstream.train.post.rows import LabelledRow, RowSets, class_shares
from moodstream.train.sampling import shuffled_batches, take_turns

EVALUATION_BATCH = 64


class PostLearner(Learner):
    def __init__(
        self,
        model: PostModel,
        features: Features,
        config: PostConfig,
        rows: dict[str, RowSets],
    ) -> None:
        super().__init__(
            model.dtype, {name: (s.metric, s.weight) for name, s in config.data.items()}
        )
        self.model, self.features, self.config, self.rows = model, features, config, rows
        self.objective = Objective(config.losses, model.spec.architecture.fusion.width)
        # Logit adjustment (Menon et al. 2021): the loss is told each set's class mix, so the
        # model need not learn it.
        classes = len(model.spec.labels)
        self._log_prior = {
            name: spec.balance * np.log(class_shares(rows["train"][name], classes, spec.per_class))
            for name, spec in config.data.items()
        }

    @property
    def text(self) -> TextBackbone | None:
        return self.model.text

    def own_modules(self) -> list[nn.Module]:
        return [self.model.mlfc, self.objective]

    def set_text_frozen(self, frozen: bool) -> None:
        if frozen:
            rows = (row for sets in self.rows.values() for found in sets.values() for row in found)
            self.features.freeze_text(
                w for row in rows for w in (row.window, row.translated_window)
            )
        else:
            self.features.thaw_text()

    def batches(self, epoch: int) -> list[list[LabelledRow]]:
        config, drawn = self.config, []
        for name, rows in self.rows["train"].items():
            for label in sorted({row.label for row in rows}):
                pool = [row for row in rows if row.label == label]
                count = min(config.data[name].per_class or len(pool), len(pool))
                drawn += take_turns(pool, count, f"{config.seed} {name}", epoch)
        return shuffled_batches(drawn, _length, config.batch_size, f"{config.seed} {epoch}")

    def dev_score(self, name: str) -> float:
        rows = self.rows["dev"][name]
        found = predict_posts(self.model, rows, *self.outputs(rows))
        return measure(self.config.data[name].metric, found.truth, found.probabilities)

    def forward(self, batch: Sequence[LabelledRow], epoch: int) -> Tensor:
        windows = [row.window for row in batch]
        images = [[keys[0] for keys in row.image_keys] for row in batch]
        if self.config.augment:
            windows += [row.translated_window for row in batch]
            images += [[_view(keys, epoch) for keys in row.image_keys] for row in batch]
        device = self.model.device
        labels = torch.tensor([row.label for row in batch], device=device)
        prior = torch.from_numpy(np.stack([self._log_prior[row.data_set] for row in batch]))
        with autocast(device, self.model.dtype):
            logits, representation = self._run(windows, images)
            logits = logits + prior.to(logits).repeat(len(logits) // len(batch), 1)
            return self.objective(logits, representation, labels)

    @torch.no_grad()
    def outputs(self, rows: Sequence[LabelledRow]) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the representation of each row."""
        self.eval()
        order = np.argsort([len(row.window) for row in rows], kind="stable")
        logits, representations = [], []
        for start in range(0, len(rows), EVALUATION_BATCH):
            batch = [rows[index] for index in order[start : start + EVALUATION_BATCH]]
            images = [[keys[0] for keys in row.image_keys] for row in batch]
            with autocast(self.model.device, self.model.dtype):
                found, representation = self._run([row.window for row in batch], images)
            logits.append(found.cpu())
            representations.append(representation.float().cpu())
        back = order.argsort()
        return torch.cat(logits).numpy()[back], torch.cat(representations).numpy()[back]

    def _run(self, windows: list[Window], images: list[list[bytes]]) -> tuple[Tensor, Tensor]:
        cached = self.features.images
        image = (
            self.model.image_tokens([cached.read(keys) if keys else None for keys in images])
            if cached
            else None
        )
        return self.model.mlfc(self.features.text(windows), image)


def _length(row: LabelledRow) -> int:
    return max(len(row.window), len(row.translated_window))


def _view(keys: list[bytes], epoch: int) -> bytes:
    views = keys[1:] or keys
    return views[epoch % len(views)]
