"""A whole post model: its backbones and MLFC."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from moodstream.models.backbones.pretrained import ImageBackbone, TextBackbone
from moodstream.models.post.mlfc import MLFC, Tokens
from moodstream.models.runtime.batching import token_budget
from moodstream.models.spec import PostSpec
from moodstream.models.store.saving import save_model


class PostModel(nn.Module):
    def __init__(self, spec: PostSpec, device: torch.device, dtype: torch.dtype) -> None:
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

    def save(self, folder: Path, change_bits: int) -> None:
        save_model(folder, self.spec, self.mlfc, self.text, change_bits)

    def read_texts(
        self, texts: Sequence[str | None], has_image: Sequence[bool]
    ) -> list[list[list[int]]]:
        """Each post's windows."""
        if self.text is None:
            return [[] for _ in texts]
        reader = self.text.reader
        found = reader.windows([text or "" for text in texts])
        return [
            [] if image and reader.is_empty(windows) else windows
            for windows, image in zip(found, has_image, strict=True)
        ]

    def image_tokens(self, features: Sequence[Tensor | None]) -> Tokens | None:
        """Run the image Transformer on each post's features."""
        present = {post: found for post, found in enumerate(features) if found is not None}
        if not present:
            return None
        owner = torch.tensor([post for post, found in present.items() for _ in found])
        stacked = torch.cat(list(present.values())).to(self.device).float()
        return self.mlfc.image(stacked, owner.to(self.device), len(features))
