"""The post network as its spec describes it, and its way into and out of a model folder."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import ImageBackbone, TextBackbone
from moodstream.models.post.gate import Gate
from moodstream.models.post.heads import TagHead, TargetHead
from moodstream.models.post.mlfc import MLFC, Shortcut
from moodstream.models.post.network import PostNetwork
from moodstream.models.post.spec import TARGET_LABELS, PostSpec
from moodstream.models.store.folder import read_spec
from moodstream.models.store.weights import apply_changes, load_own, read_weights

TEXT_ALONE = "text_alone."


class PostModel(PostNetwork):
    text: TextBackbone | None
    image: ImageBackbone | None

    def __init__(self, spec: PostSpec, dtype: torch.dtype) -> None:
        """Pretrained backbones under untrained layers."""
        parts = spec.architecture
        text = TextBackbone(parts.text) if parts.text else None
        image = ImageBackbone(parts.image, dtype) if parts.image else None
        features = text.features if text else 0
        regions = (image.spec.tokens, image.features) if image else None
        mlfc = MLFC(parts.fusion, len(spec.labels), features, regions)
        heads: dict[str, nn.Module] = {
            name: TagHead(features, parts.fusion.width, len(head.classes))
            for name, head in parts.tags.items()
        }
        if parts.targets:
            heads["targets"] = TargetHead(
                features, parts.fusion, len(TARGET_LABELS), parts.from_post
            )
        gate = None
        if parts.gate and image:
            gate = Gate(parts.gate.counts, image.features, parts.gate.reach)
        shortcut = Shortcut(image.features, len(spec.labels)) if parts.shortcut and image else None
        super().__init__(text, image, mlfc, heads, dtype, gate, shortcut)
        self.spec = spec

    @classmethod
    def load(cls, folder: Path, dtype: torch.dtype, *, pictures: bool = True) -> Self:
        """Without `pictures`, the image backbone is not even downloaded."""
        spec = read_spec(folder, PostSpec)
        stored, changes = read_weights(folder)
        if not pictures:
            spec.architecture.image, spec.architecture.gate = None, None
            stored = for_words_alone(stored)
        model = cls(spec, dtype)
        load_own(folder, model.own_tensors(), stored)
        if model.text:
            apply_changes(model.text, changes)
        return model

    @property
    def device(self) -> torch.device:
        return self.mlfc.classifier.weight.device

    def own_tensors(self) -> dict[str, Tensor]:
        """All but the backbones, under the names that a model folder gives them."""
        parts = {
            "": self.mlfc,
            "heads.": self.heads,
            "gate.": self.gate,
            "shortcut.": self.shortcut,
        }
        return {
            name: value
            for prefix, part in parts.items()
            if part is not None
            for name, value in part.state_dict(prefix=prefix).items()
        }


def for_words_alone(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """A folder's own tensors, as those of the same model without an image branch."""
    of_pictures = ("image.", "gate.", "shortcut.", TEXT_ALONE)
    shared = {name: value for name, value in stored.items() if not name.startswith(of_pictures)}
    return shared | {
        name.removeprefix(TEXT_ALONE): value
        for name, value in stored.items()
        if name.startswith(TEXT_ALONE)
    }
