"""A tuned text backbone of BERT's family as a CTranslate2 model in 8 bits."""

import json
from copy import copy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from ctranslate2.converters.transformers import BertLoader, DistilBertLoader, RobertaLoader
from ctranslate2.specs.common_spec import EmbeddingsSpec, LinearSpec
from ctranslate2.specs.model_spec import visit_spec

from moodstream.models.runtime.int8 import SMALLEST_SIDE

LOADERS = {
    "bert": BertLoader,
    "camembert": RobertaLoader,
    "distilbert": DistilBertLoader,
    "roberta": RobertaLoader,
    "xlm-roberta": RobertaLoader,
}
_ACTIVATIONS = {"gelu", "gelu_new", "gelu_pytorch_tanh", "relu"}


def is_convertible(config: Any) -> bool:
    return (
        config.model_type in LOADERS
        and config.hidden_size >= SMALLEST_SIDE
        and getattr(config, "hidden_act", "gelu") in _ACTIVATIONS
    )


def convert(encoder: Any, target: Path, steps: int) -> None:
    """Not the library's converter, which reads a folder and rounds every weight to 127 steps."""
    config = copy(encoder.config)
    if getattr(config, "hidden_act", None) == "gelu":
        config.hidden_act = "gelu_new"  # 5% of the time, for far less than 8 bits lose
    # BERT's loader insists on a pooler, whose output nothing reads.
    pooler = SimpleNamespace(dense=torch.nn.Linear(config.hidden_size, 1).requires_grad_(False))
    parts = SimpleNamespace(**dict(encoder.named_children()) | {"config": config, "pooler": pooler})
    spec = LOADERS[config.model_type]().get_model_spec(parts)
    if LOADERS[config.model_type] is RobertaLoader:
        # Positions count from after the padding's id, which the loader forgets if that is 0.
        positions = encoder.embeddings.position_embeddings.weight
        spec.encoder.position_encodings.encodings = positions[config.pad_token_id + 1 :]

    def to_int8(layer: Any, name: str, weight: Any) -> None:
        if isinstance(layer, LinearSpec | EmbeddingsSpec) and name.endswith("/weight"):
            largest = weight.abs().amax(1).clamp(min=1e-12)
            scale = (steps if isinstance(layer, LinearSpec) else 127) / largest
            layer.weight = (weight * scale[:, None]).round_().to(torch.int8).numpy()
            layer.weight_scale = scale.numpy()

    visit_spec(spec, to_int8)
    spec.config.layer_norm_epsilon = getattr(config, "layer_norm_eps", 1e-12)
    spec.register_vocabulary([spec.config.unk_token] * config.vocab_size)
    spec.validate()
    spec.optimize()
    spec.save(str(target))
    # It is given ids, so it need not spend time and memory on a list of words.
    (target / "vocabulary.json").write_text(json.dumps([spec.config.unk_token]), encoding="utf-8")
