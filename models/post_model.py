"""A whole post model: backbones, MLFC and calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn

from models.backbones import ImageBackbone, TextBackbone
from models.batching import Map, batches_by_length, token_budget
from models.device import autocast
from models.folder import SPEC_FILE, WEIGHTS_FILE, read_spec
from models.mlfc import MLFC, Tokens
from models.spec import Inputs, ModelSpec
from models.weights import find_changes, load_weights, save_weights
from models.windows import Probabilities, combine_windows


def inputs_of(has_text: bool, has_image: bool) -> Inputs:
    return "text" if not has_image else "text+image" if has_text else "image"


class PostInput(NamedTuple):
    """The token ids of each text window, and image features [images, regions, features]."""

    windows: list[list[int]]
    image_features: Tensor | None

    @property
    def inputs(self) -> Inputs:
        return inputs_of(bool(self.windows), self.image_features is not None)


class PostModel(nn.Module):
    def __init__(self, spec: ModelSpec, device: torch.device, dtype: torch.dtype) -> None:
        """Pretrained backbones under an untrained MLFC."""
        super().__init__()
        self.spec, self.device, self.dtype = spec, device, dtype
        self.token_budget = token_budget(device.type)
        parts = spec.architecture
        self.text = TextBackbone(parts.text) if parts.text else None
        self.image = ImageBackbone(parts.image, dtype) if parts.image else None
        self.mlfc = MLFC(
            parts.fusion,
            len(spec.labels),
            self.text.features if self.text else None,
            (self.image.spec.tokens, self.image.features) if self.image else None,
        )

    @classmethod
    def load(cls, folder: Path, device: torch.device, dtype: torch.dtype) -> Self:
        """Load a model folder for scoring."""
        model = cls(read_spec(folder, ModelSpec), device, dtype)
        load_weights(folder, model.mlfc, model.text)
        if model.text:
            model.text.cast_products(dtype)
        return model.requires_grad_(False).eval().to(device)

    def save(self, folder: Path, change_bits: int) -> None:
        changes = find_changes(self.text, TextBackbone(self.text.spec)) if self.text else {}
        save_weights(folder / WEIGHTS_FILE, self.mlfc, changes, change_bits)
        (folder / SPEC_FILE).write_text(self.spec.model_dump_json(indent=2) + "\n")

    def read_texts(
        self, texts: Sequence[str | None], has_image: Sequence[bool]
    ) -> list[list[list[int]]]:
        """Each post's windows. A text with no words left, such as a link, yields to an image."""
        if self.text is None:
            return [[] for _ in texts]
        *windows, empty = self.text.windows([*(text or "" for text in texts), ""])
        return [
            [] if image and found == empty else found
            for found, image in zip(windows, has_image, strict=True)
        ]

    def image_tokens(self, features: Sequence[Tensor | None]) -> Tokens | None:
        """Run the image Transformer on each post's features."""
        present = {post: found for post, found in enumerate(features) if found is not None}
        if not present:
            return None
        owner = torch.tensor([post for post, found in present.items() for _ in found])
        stacked = torch.cat(list(present.values())).to(self.device).float()
        return self.mlfc.image(stacked, owner.to(self.device), len(features))

    def predict(self, posts: Sequence[PostInput], map_batches: Map = map) -> list[Probabilities]:
        """Calibrated probabilities for each post, in the order of `spec.labels`."""
        rows = [(at, window) for at, post in enumerate(posts) for window in post.windows or [[]]]
        batches = list(batches_by_length([len(window) for _, window in rows], self.token_budget))

        def run(batch: tuple[int, list[int]]) -> np.ndarray:
            length, indices = batch
            images = [posts[rows[index][0]].image_features for index in indices]
            return self._logits([rows[index][1] for index in indices], length, images)

        logits: list[list[np.ndarray]] = [[] for _ in posts]
        for (_, indices), found in zip(batches, map_batches(run, batches), strict=True):
            for index, row in zip(indices, found, strict=True):
                logits[rows[index][0]].append(row)
        return [
            self.probabilities(np.stack(found), post.inputs)
            for post, found in zip(posts, logits, strict=True)
        ]

    @torch.inference_mode()
    def _logits(
        self, windows: list[list[int]], length: int, images: list[Tensor | None]
    ) -> np.ndarray:
        text = None
        if self.text and length:
            with autocast(self.device, self.dtype):
                values, mask = self.text(windows, length)
            text = Tokens(values.float(), mask)
        # MLFC is a small share of the work, so it can afford fp32.
        return self.mlfc(text, self.image_tokens(images))[0].cpu().numpy()

    def probabilities(self, window_logits: np.ndarray, inputs: Inputs) -> Probabilities:
        logits = window_logits.astype(np.float64)
        if calibration := self.spec.calibration.get(inputs):
            logits = logits / calibration.temperature + calibration.bias
        return combine_windows(softmax(logits, axis=1), self.spec.labels)
