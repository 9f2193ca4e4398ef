"""MLFC and its objective, as one module that takes rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.post.model import PostModel
from moodstream.models.post.rows import Batch, Outputs, Row, in_row_order, picture_of, row_batches
from moodstream.models.runtime.device import autocast
from moodstream.models.text.windows import Window
from moodstream.train.learner import Learner
from moodstream.train.post.config import PostConfig
from moodstream.train.post.evaluation import predict_posts
from moodstream.train.post.features import Features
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
        return [self.model.mlfc, self.model.heads, self.objective]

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
        found = predict_posts(self.model.spec, rows, self.outputs(rows))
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
            batches, found = self._run(windows, images)
            order = np.argsort([at for _, indices in batches for at in indices])
            logits, representation = (
                torch.cat([outputs[name] for outputs in found])[order]
                for name in ("sentiment", "representation")
            )
            logits = logits + prior.to(logits).repeat(len(logits) // len(batch), 1)
            return self.objective(logits, representation, labels)

    @torch.no_grad()
    def outputs(self, rows: Sequence[LabelledRow]) -> list[Outputs]:
        self.eval()
        order = np.argsort([len(row.window) for row in rows], kind="stable")
        outputs = []
        for start in range(0, len(rows), EVALUATION_BATCH):
            batch = [rows[index] for index in order[start : start + EVALUATION_BATCH]]
            images = [[keys[0] for keys in row.image_keys] for row in batch]
            with autocast(self.model.device, self.model.dtype):
                batches, found = self._run([row.window for row in batch], images)
            arrays = ({k: v.float().cpu().numpy() for k, v in each.items()} for each in found)
            outputs += in_row_order(batches, arrays)
        return [outputs[at] for at in order.argsort()]

    def _run(
        self, windows: list[Window], images: list[list[bytes]]
    ) -> tuple[list[Batch], list[dict[str, Tensor]]]:
        """One forward pass for each kind of input."""
        rows, device = list(map(Row, windows, self._pictures(images))), self.model.device
        batches = list(row_batches(rows, lambda sizes: [(max(sizes), [*range(len(sizes))])]))
        outputs = []
        for length, indices in batches:
            given = self.features.text([windows[at] for at in indices], length) if length else {}
            if images[indices[0]]:
                given["picture"] = torch.stack([rows[at].picture for at in indices])
            outputs.append(self.model(**{name: v.to(device) for name, v in given.items()}))
        return batches, outputs

    def _pictures(self, images: list[list[bytes]]) -> list[Tensor | None]:
        if self.features.images is None or not any(images):
            return [None] * len(images)
        features = [self.features.images.read(keys) for keys in images if keys]
        regions = self.model.mlfc.image(torch.cat(features).to(self.model.device))
        frames = iter(regions.split([len(found) for found in features]))
        return [picture_of(next(frames)) if keys else None for keys in images]


def _length(row: LabelledRow) -> int:
    return max(len(row.window), len(row.translated_window))


def _view(keys: list[bytes], epoch: int) -> bytes:
    views = keys[1:] or keys
    return views[epoch % len(views)]
