"""The shipped post model's shape with random weights, built with no network and no pydantic."""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from transformers import AutoModel, BertConfig, SiglipVisionConfig

from moodstream.models.backbones.encoders import ImageEncoder, TextEncoder
from moodstream.models.post.gate import Gate
from moodstream.models.post.heads import TagHead, TargetHead
from moodstream.models.post.mlfc import MLFC
from moodstream.models.post.network import PostNetwork

SHIPPED = Path(__file__).parents[1] / "models" / "shipped" / "post" / "model.json"
VOCABULARY = 1000
_TEXT = json.loads(SHIPPED.read_bytes())["architecture"]["text"]
_MINILM = {
    "hidden_size": 384,
    "intermediate_size": _TEXT["feed_forward"],
    "num_hidden_layers": len(_TEXT["layers"]),
}
_TOY = {"hidden_size": 24, "intermediate_size": 16, "num_hidden_layers": 1}


def shipped_spec(toy: bool) -> dict[str, Any]:
    spec = json.loads(SHIPPED.read_bytes())
    # The random backbone has only what is kept.
    spec["architecture"]["text"] |= {"layers": None, "feed_forward": None}
    if toy:
        spec["architecture"]["image"]["size"] = 32
    return spec


def untrained_backbones(toy: bool) -> tuple[Any, Any]:
    torch.manual_seed(0)
    size = shipped_spec(toy)["architecture"]["image"]["size"]
    text = AutoModel.from_config(BertConfig(vocab_size=VOCABULARY, **_TOY if toy else _MINILM))
    return text, AutoModel.from_config(SiglipVisionConfig(image_size=size, **_TOY if toy else {}))


def untrained_network(dtype: torch.dtype, *, toy: bool = False) -> tuple[PostNetwork, int]:
    """Also returns the side of its images."""
    parts, (text, tower) = shipped_spec(toy)["architecture"], untrained_backbones(toy)
    size, grid = parts["image"]["size"], parts["image"]["grid"]
    vision = ImageEncoder(tower.to(dtype), [0.5] * 3, [0.5] * 3, grid, summary=True)
    fusion: Any = SimpleNamespace(**parts["fusion"])
    mlfc = MLFC(fusion, 3, text.config.hidden_size, (grid**2 + 1, tower.config.hidden_size))
    features = text.config.hidden_size
    heads: dict[str, torch.nn.Module] = {
        name: TagHead(features, fusion.width, len(tag["classes"]))
        for name, tag in parts["tags"].items()
    }
    heads["targets"] = TargetHead(features, fusion, 3, parts["from_post"])
    counts = [len(scenes) for scenes in parts["gate"]["scenes"].values()]
    gate = Gate(counts, tower.config.hidden_size, parts["gate"]["reach"])
    return PostNetwork(TextEncoder(text), vision, mlfc, heads, dtype, gate), size
