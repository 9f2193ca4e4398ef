"""The model and its objective, as one module that takes rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from models.device import autocast
from models.post_model import PostModel
from train.config import Config, Stage
from train.features import Features, Window
from train.losses import Objective
from train.rows import Row, RowSets, class_shares

EVALUATION_BATCH = 64


class Learner(nn.Module):
    def __init__(
        self, model: PostModel, features: Features, config: Config, train: RowSets
    ) -> None:
        super().__init__()
        self.model, self.features = model, features
        self.objective = Objective(config.losses, model.spec.architecture.fusion.width)
        self._augments = config.augment is not None
        # Logit adjustment (Menon et al. 2021): the loss is told each set's class mix, so the
        # model need not learn it.
        classes = len(model.spec.labels)
        self._log_prior = {
            name: spec.balance * np.log(class_shares(train[name], classes, spec.per_class))
            for name, spec in config.data.items()
        }

    def text_parameters(self) -> dict[str, nn.Parameter]:
        """What tuning may change. Word embeddings stay: they are most of a multilingual model."""
        if self.model.text is None:
            return {}
        words = self.model.text.encoder.get_input_embeddings().weight
        named = self.model.text.named_parameters(prefix="model.text")
        return {name: parameter for name, parameter in named if parameter is not words}

    def own_parameters(self) -> dict[str, nn.Parameter]:
        mlfc = self.model.mlfc.named_parameters(prefix="model.mlfc")
        return dict([*mlfc, *self.objective.named_parameters(prefix="objective")])

    def enter_stage(self, stage: Stage, rows: Sequence[Row]) -> None:
        self.requires_grad_(False)
        tuned = self.text_parameters() if stage.text_lr else {}
        for parameter in (self.own_parameters() | tuned).values():
            parameter.requires_grad_(True)
        if not tuned:
            self.features.freeze_text(
                w for row in rows for w in (row.window, row.translated_window)
            )
        elif self.model.text is not None:
            self.features.thaw_text()
            for module in self.model.text.modules():
                if isinstance(module, nn.Dropout):
                    module.p = stage.text_dropout

    def forward(self, batch: Sequence[Row], epoch: int) -> Tensor:
        windows = [row.window for row in batch]
        images = [[keys[0] for keys in row.image_keys] for row in batch]
        if self._augments:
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
    def outputs(self, rows: Sequence[Row]) -> tuple[np.ndarray, np.ndarray]:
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
        image = self.model.image_tokens([self.features.images(keys) for keys in images])
        return self.model.mlfc(self.features.text(windows), image)


def _view(keys: list[bytes], epoch: int) -> bytes:
    views = keys[1:] or keys
    return views[epoch % len(views)]
