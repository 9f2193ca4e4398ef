"""What the training loop needs from a model."""

import re
from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.store.saving import round_as_stored
from moodstream.train.config import Stage


class Learner(nn.Module, ABC):
    def __init__(self, dtype: torch.dtype, dev_metrics: dict[str, tuple[str, float]]) -> None:
        """dev_metrics: each dev set's metric and weight."""
        super().__init__()
        self.dtype, self.dev_metrics = dtype, dev_metrics
        self._adapters: Any = None

    @property
    @abstractmethod
    def text(self) -> TextBackbone | None: ...

    @abstractmethod
    def own_modules(self) -> list[nn.Module]:
        """What learns in every stage."""

    @abstractmethod
    def set_text_frozen(self, frozen: bool) -> None:
        """Cache the text backbone's outputs, or stop using that cache."""

    @abstractmethod
    def batches(self, epoch: int) -> list[list[Any]]: ...

    @abstractmethod
    def forward(self, batch: list[Any], epoch: int) -> Tensor:
        """The loss."""

    @abstractmethod
    def dev_score(self, name: str) -> float: ...

    def rounded(self, own: dict[str, Tensor], change_bits: int) -> dict[str, Tensor]:
        """The tensors to save. From here on, outputs are those of the model that users get."""
        if self._adapters:
            self._adapters.merge_and_unload()
            self._adapters = None
        stored = round_as_stored(own, self.text, change_bits)
        if len(stored) > len(own):  # the backbone has moved away from its cached outputs
            self.set_text_frozen(False)
        return stored

    def merit(self, scores: dict[str, float]) -> float:
        """The dev scores as one number, of which more is better."""
        return sum(scores[name] * weight for name, (_, weight) in self.dev_metrics.items())

    def own_parameters(self) -> dict[str, nn.Parameter]:
        return self._named({p for module in self.own_modules() for p in module.parameters()})

    def text_parameters(self) -> dict[str, nn.Parameter]:
        """What tuning may change. Word embeddings stay: they are most of a multilingual model."""
        if self.text is None:
            return {}
        words = self.text.encoder.get_input_embeddings().weight
        tuned = self._named(set(self.text.parameters()) - {words})
        if self._adapters:
            return {name: p for name, p in tuned.items() if "lora_" in name or p.dim() == 1}
        return tuned

    def add_adapters(self, rank: int, take_over: bool) -> None:
        """From here on, the text backbone's matrices change only by products of this rank."""
        from peft import LoraConfig, LoraModel  # here, since few runs need it

        if self.text:
            linear = [n for n, m in self.text.encoder.named_modules() if isinstance(m, nn.Linear)]
            config = LoraConfig(r=rank, lora_alpha=rank, target_modules=linear)
            # Not as a child of this module, which would list the backbone twice.
            vars(self)["_adapters"] = LoraModel(self.text.encoder, config, "default")
            if take_over:
                _move_into_adapters(self.text, linear)

    def enter_stage(self, stage: Stage) -> None:
        self.requires_grad_(False)
        tuned = self.text_parameters() if stage.text_lr else {}
        if stage.frozen_layers:
            tuned = {name: p for name, p in tuned.items() if layer_of(name) >= stage.frozen_layers}
        for parameter in (self.own_parameters() | tuned).values():
            parameter.requires_grad_(True)
        for module in self.text.modules() if self.text else ():
            if isinstance(module, nn.Dropout):
                module.p = stage.text_dropout
        self.set_text_frozen(not tuned)

    def _named(self, chosen: set[nn.Parameter]) -> dict[str, nn.Parameter]:
        return {name: value for name, value in self.named_parameters() if value in chosen}


@torch.no_grad()
def _move_into_adapters(text: TextBackbone, names: list[str]) -> None:
    """Each matrix is reset, and its adapter starts as the strongest directions of its change."""
    pretrained = TextBackbone(text.spec).encoder
    for name in names:
        layer, original = text.encoder.get_submodule(name), pretrained.get_submodule(name).weight
        if (change := layer.base_layer.weight.cpu() - original).any():
            down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
            left, strengths, right = torch.linalg.svd(change, full_matrices=False)
            halves = strengths[: len(down)].sqrt()
            down.copy_(halves[:, None] * right[: len(down)])
            up.copy_(left[:, : len(down)] * halves)
            layer.base_layer.weight.copy_(original)


def layer_of(parameter: str) -> int:
    """The layer that a backbone's parameter is in; -1 for its embeddings."""
    found = re.search(r"\.(\d+)\.", parameter)
    return int(found[1]) if found else -1
