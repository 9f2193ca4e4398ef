"""MLFC and its objective, as one module that takes rows."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.post.model import PostModel
from moodstream.models.post.rows import Batch, Outputs, Row, in_row_order, picture_of, row_batches
from moodstream.models.post.spec import TARGET_LABELS
from moodstream.models.runtime.device import autocast
from moodstream.models.text.windows import Window
from moodstream.train.learner import Learner
from moodstream.train.post.config import PostConfig
from moodstream.train.post.evaluation import predict
from moodstream.train.post.features import Features
from moodstream.train.post.losses import (
    Objective,
    Tensors,
    drift,
    head_loss,
    joined_logits,
    labelled_logits,
    target_loss,
    twin_loss,
)
from moodstream.train.post.metrics import average_precision, measure
from moodstream.train.post.rows import LabelledRow, RowSets, by_post, class_shares
from moodstream.train.post.teacher import Teacher, with_states
from moodstream.train.sampling import shuffled_batches, take_turns

EVALUATION_BATCH = 64
# A long post is taught in parts of so many windows, so that a batch stays small.
JOINED_WINDOWS = 4


class PostLearner(Learner):
    def __init__(
        self,
        model: PostModel,
        features: Features,
        config: PostConfig,
        rows: dict[str, RowSets],
    ) -> None:
        super().__init__(
            model.dtype, {name: (s.metric, s.weight) for name, s in config.labelled.items()}
        )
        self.model, self.features, self.config, self.rows = model, features, config, rows
        self.objective = Objective(config.losses, model.spec.architecture.fusion.width)
        # Logit adjustment (Menon et al. 2021): the loss is told each set's class mix, so the
        # model need not learn it.
        self._log_priors = {name: self._log_prior(name) for name in config.data}
        self._teacher = Teacher(config.teacher, model, config.losses) if config.teacher else None
        self._before: dict[int, Outputs] = {}  # by the id of a row

    def _log_prior(self, name: str) -> tuple[Tensor, Tensor]:
        """Of the posts' labels, and of their targets'."""
        rows, spec = self.rows["train"][name], self.config.data[name]
        labels = [row.label for row in rows if row.label is not None]
        posts = class_shares(labels, len(self.model.spec.labels), spec.per_class)
        verdicts = [verdict for row in rows if not row.number for _, verdict in row.targets]
        targets = class_shares(verdicts, len(TARGET_LABELS))
        logs = (
            torch.tensor(spec.balance * np.log(s), dtype=torch.float32) for s in (posts, targets)
        )
        return next(logs).to(self.model.device), next(logs).to(self.model.device)

    @property
    def labelled_heads(self) -> set[str]:
        rows = [row for found in self.rows["train"].values() for row in found]
        has = {
            "sentiment": any(r.label is not None for r in rows),
            "targets": any(r.targets for r in rows),
        }
        return {head for head in has if has[head]} | {tag for row in rows for tag in row.tags}

    def hold(self, heads: set[str]) -> None:
        """Note what these heads answer now, so that tuning the backbone under them keeps that."""
        rows = [row for found in self.rows["train"].values() for row in found]
        for row, outputs in zip(rows, self.outputs(rows), strict=True):
            kept = {head: outputs[head] for head in heads & outputs.keys()}
            if "targets" in kept:
                kept["targets"] = kept["targets"][: len(row.window)]
            self._before[id(row)] = kept

    @property
    def text(self) -> TextBackbone | None:
        return self.model.text

    def own_modules(self) -> list[nn.Module]:
        model = self.model
        modules = [*model.mlfc.children(), model.heads, self.objective, model.shortcut]
        of_words = (model.mlfc.text_alone, model.heads) if self.config.pictures_only else ()
        return [module for module in modules if module is not None and module not in of_words]

    def set_text_frozen(self, frozen: bool) -> None:
        if frozen:
            rows = (row for sets in self.rows.values() for found in sets.values() for row in found)
            self.features.freeze_text(
                w for row in rows for w in (row.window, row.translated_window, row.twin)
            )
        else:
            self.features.thaw_text()

    def batches(self, epoch: int) -> list[list[LabelledRow]]:
        config, drawn = self.config, []
        for name, rows in self.rows["train"].items():
            spec = config.data[name]
            posts = [rows[part.start : part.stop] for part in by_post(rows, JOINED_WINDOWS)]
            for label in sorted({row.label for row in rows}, key=str):
                pool = [post for post in posts if post[0].label == label]
                count = min(spec.per_class or len(pool), len(pool))
                count = round(count * (spec.per_epoch or len(posts)) / len(posts))
                drawn += take_turns(pool, count, f"{config.seed} {name}", epoch)
        batches = shuffled_batches(drawn, _length, config.batch_size, f"{config.seed} {epoch}")
        return [[row for post in batch for row in post] for batch in batches]

    def dev_score(self, name: str) -> float:
        """The mean over the heads that the set has labels for."""
        rows, metric = self.rows["dev"][name], self.config.data[name].metric
        found = predict(self.model.spec, rows, self.outputs(rows)).values()
        scores = [
            measure(metric, truth, shares) if truth.ndim == 1 else average_precision(truth, shares)
            for truth, shares, _ in found
        ]
        return float(np.mean(scores))

    def forward(self, batch: Sequence[LabelledRow], epoch: int) -> Tensor:
        labelled = [at for at, row in enumerate(batch) if row.label is not None]
        viewed = [batch[at] for at in labelled] if self.config.augment else []
        twinned = [at for at, row in enumerate(batch) if row.twin]
        windows = [row.window for row in batch] + [row.translated_window for row in viewed]
        images = [[keys[0] for keys in row.image_keys] for row in batch]
        images += [[_view(keys, epoch) for keys in row.image_keys] for row in viewed]
        windows += [batch[at].twin for at in twinned]
        images += [images[at] for at in twinned]
        weights = self.config.losses
        with autocast(self.model.device, self.model.dtype):
            outputs: list[Tensors] = in_row_order(*self._run(windows, images))
            first_twin = len(batch) + len(viewed)
            views, twins = outputs[len(batch) : first_twin], outputs[first_twin:]
            losses = [
                self._row_loss(row, found) for row, found in zip(batch, outputs, strict=False)
            ]
            if self._teacher:
                losses += self._teacher.losses(windows[: len(batch)], outputs)
            for part in by_post(batch, JOINED_WINDOWS):
                post, found = batch[part.start : part.stop], outputs[part.start : part.stop]
                prior = self._log_priors[post[0].data_set][1]
                losses.append(weights.targets * target_loss(self.model.spec, post, found, prior))
                if not post[0].image_keys:
                    # The label is the whole post's: its filler need not show it.
                    whole = joined_logits([f["sentiment"] for f in found], self.model.spec.labels)
                    outputs[part.start : part.stop] = [f | {"sentiment": whole} for f in found]
            for at, twin in zip(twinned, twins, strict=True):
                losses.append(
                    weights.twins * twin_loss(outputs[at]["sentiment"], twin["sentiment"])
                )
            if labelled:
                rows, found = [batch[at] for at in labelled], [outputs[at] for at in labelled]
                losses.append(len(rows) * self._mlfc_loss(rows, found + views))
        return torch.stack(losses).sum() / len(batch)

    def _mlfc_loss(self, rows: list[LabelledRow], outputs: list[Tensors]) -> Tensor:
        logits = torch.stack([labelled_logits(*pair) for pair in zip(cycle(rows), outputs)])
        representation = torch.stack([found["representation"] for found in outputs])
        prior = torch.stack([self._log_priors[row.data_set][0] for row in rows])
        truth = [row.label if row.shown is None else row.shown for row in rows]
        labels = torch.tensor(truth, device=logits.device)
        return self.objective(
            logits + prior.repeat(len(logits) // len(rows), 1), representation, labels
        )

    def _row_loss(self, row: LabelledRow, outputs: Tensors) -> Tensor:
        loss = head_loss(row, outputs, self._log_priors[row.data_set][0], self.config.losses)
        loss = loss + self.objective.intensity_loss(outputs["representation"], row.intensity)
        for head, before in self._before.get(id(row), {}).items():
            moved = drift(head, outputs[head], torch.from_numpy(before).to(loss.device))
            loss = loss + self.config.losses.keep * moved
        return loss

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
            given = {name: value.to(device) for name, value in given.items()}
            keeps = bool(self._teacher and self.training and length)
            outputs.append(with_states(self.model, given) if keeps else self.model(**given))
        return batches, outputs

    def _pictures(self, images: list[list[bytes]]) -> list[Tensor | None]:
        if self.features.images is None or not any(images):
            return [None] * len(images)
        features = [self.features.images.read(keys) for keys in images if keys]
        regions = self.model.regions(torch.cat(features).to(self.model.device))
        frames = iter(regions.split([len(found) for found in features]))
        return [picture_of(next(frames)) if keys else None for keys in images]


def _length(post: list[LabelledRow]) -> int:
    return max(len(w) for row in post for w in (row.window, row.translated_window, row.twin))


def _view(keys: list[bytes], epoch: int) -> bytes:
    views = keys[1:] or keys
    return views[epoch % len(views)]
