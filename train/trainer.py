"""The training loop: stages, epochs, early stopping and checkpoints."""

import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from moodstream.train.checkpoint import Checkpoint
from moodstream.train.config import RunConfig, Stage, TrainingError
from moodstream.train.learner import Learner
from moodstream.train.processes import Process
from moodstream.train.report import as_figure

MAX_GRADIENT_NORM = 1.0


class Trainer:
    def __init__(
        self,
        config: RunConfig,
        learner: Learner,
        state: Checkpoint,
        process: Process,
    ) -> None:
        self.config, self.learner, self.state, self.process = config, learner, state, process
        self._trained = learner.own_parameters()
        if any(stage.text_lr for stage in config.stages.values()):
            self._trained |= learner.text_parameters()
        half = learner.dtype == torch.float16
        self._scaler = torch.amp.GradScaler(process.device.type, enabled=half)
        self._saved_at = time.monotonic()

    def fit(self) -> None:
        """Run what is left of the stages, and leave the learner at its best dev score."""
        state = self.state
        if state.parameters:
            self.process.say(f"Resuming epoch {self._epochs_done + 1} at batch {state.batch}")
            self._restore(state.parameters)
        stages = [(name, stage) for name, stage in self.config.stages.items() if stage.epochs]
        for name, stage in stages[state.stage :]:
            self.learner.enter_stage(stage)
            if self.config.start_competes and not state.history:
                self._finish_epoch("start", loss=None)
            self._run_stage(name, stage)
            self._restore(state.best_parameters)
            state.stage, state.epoch, state.epochs_without_gain = state.stage + 1, 0, 0
            state.optimizer = {}

    @property
    def _epochs_done(self) -> int:
        return sum(entry["loss"] is not None for entry in self.state.history)

    def _run_stage(self, name: str, stage: Stage) -> None:
        state, learner = self.state, self.learner
        groups = [
            {"params": list(learner.own_parameters().values())},
            {"params": [p for p in learner.text_parameters().values() if p.requires_grad]},
        ]
        optimizer = torch.optim.AdamW(groups, weight_decay=self.config.weight_decay, fused=True)
        if state.optimizer:
            optimizer.load_state_dict(state.optimizer)
            self._scaler.load_state_dict(state.scaler)
        forward: Callable[[list[Any], int], Tensor] = learner
        if self.process.count > 1:
            # A batch without a modality leaves its branch unused.
            forward = DistributedDataParallel(learner, find_unused_parameters=True)
        while state.epoch < stage.epochs and state.epochs_without_gain < self.config.patience:
            loss = self._run_epoch(name, stage, forward, optimizer)
            self._finish_epoch(name, loss)
            state.epoch, state.batch, state.loss_sum = state.epoch + 1, 0, 0
            self._save(optimizer)

    def _run_epoch(
        self,
        name: str,
        stage: Stage,
        forward: Callable[[list[Any], int], Tensor],
        optimizer: torch.optim.Optimizer,
    ) -> float:
        config, state, process, epoch = self.config, self.state, self.process, self._epochs_done
        batches = self.learner.batches(epoch)
        # Every process must take the same number of steps.
        batches += [batches[at % len(batches)] for at in range(-len(batches) % process.count)]
        mine = process.share(batches)
        self.learner.train()
        bar = process.progress(mine[state.batch :], f"{name} {state.epoch + 1}/{stage.epochs}")
        for batch in bar:
            done = (state.epoch * len(mine) + state.batch + 0.5) / (stage.epochs * len(mine))
            for group, lr in zip(optimizer.param_groups, (stage.lr, stage.text_lr), strict=True):
                group["lr"] = lr * learning_rate_factor(stage, done)
            # Seeded by its place in the run, a step draws the same dropout after a resume.
            torch.manual_seed(hash((config.seed, epoch, state.batch, process.rank)))
            state.loss_sum += self._step(forward(batch, epoch), optimizer)
            state.batch += 1
            bar.set_postfix(loss=f"{state.loss_sum / state.batch:.3f}", refresh=False)
            if time.monotonic() - self._saved_at >= config.checkpoint_seconds:
                self._save(optimizer)
        return state.loss_sum / len(mine)

    def _step(self, loss: Tensor, optimizer: torch.optim.Optimizer) -> float:
        if not math.isfinite(value := loss.item()):
            raise TrainingError(f"the loss is {value}: try a lower `lr`, or precision=fp32")
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(self._trained.values(), MAX_GRADIENT_NORM)
        self._scaler.step(optimizer)
        self._scaler.update()
        optimizer.zero_grad()
        return value

    def _finish_epoch(self, stage: str, loss: float | None) -> None:
        state, learner = self.state, self.learner
        mine = self.process.share(list(learner.dev_metrics))
        scores = dict(self.process.gather([(name, learner.dev_score(name)) for name in mine]))
        score = learner.merit(scores)
        best = score > state.best_score
        state.epochs_without_gain = 0 if best else state.epochs_without_gain + 1
        if best:
            state.best_score, state.best_parameters = score, self._snapshot()
        state.history.append({"stage": stage, "loss": loss, "dev": scores, "best": best})
        figures = "  ".join(f"{name} {as_figure(scores[name])}" for name in learner.dev_metrics)
        title = "start" if loss is None else f"{stage} {state.epoch + 1}: loss {loss:.3f}"
        self.process.say(f"{title}  dev: {figures}{'  (best)' * best}")

    def _snapshot(self) -> dict[str, Tensor]:
        return {name: value.detach().to("cpu", copy=True) for name, value in self._trained.items()}

    def _restore(self, parameters: dict[str, Tensor]) -> None:
        self.learner.load_state_dict(parameters, strict=False)

    def _save(self, optimizer: torch.optim.Optimizer) -> None:
        if self.process.leads:
            state = self.state
            state.parameters, state.optimizer = self._snapshot(), optimizer.state_dict()
            state.scaler = self._scaler.state_dict()
            state.save(self.config.output)
        self._saved_at = time.monotonic()


def learning_rate_factor(stage: Stage, done: float) -> float:
    """`done` is the share of the stage that is behind."""
    if done < stage.warmup:
        return done / stage.warmup
    return (1 - done) / (1 - stage.warmup) if stage.decay else 1
