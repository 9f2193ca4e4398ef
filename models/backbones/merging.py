"""SigLIP's vision tower on ever fewer tokens: those that look alike are merged as they rise.

It follows token merging (Bolya et al. 2023), but spares tokens that the others attend to. Shapes
depend only on the schedule, so it can be captured and exported.
"""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

import torch
from torch import Tensor

from moodstream.models.store.errors import ModelError


def check_merges(config: Any, size: int, merges: Sequence[int]) -> None:
    if config.model_type != "siglip_vision_model":
        raise ModelError(f"`merges` needs a SigLIP backbone, and this is {config.model_type}")
    if len(merges) > config.num_hidden_layers:
        raise ModelError(f"`merges` is longer than the {config.num_hidden_layers} layers")
    tokens = (size // config.patch_size) ** 2
    for count in merges:
        if count > tokens // 2:
            raise ModelError(f"`merges` cannot take {count} of {tokens} tokens: half is the most")
        tokens -= count


def merged_pass(tower: Any, pixels: Tensor, merges: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Returns each patch's last state, which is that of the token it ended in, and the summary.

    merges: how many tokens go in each layer, from the first.
    """
    states = tower.embeddings(pixels)
    # [images, tokens, patches]: which patches each token stands for.
    members = torch.eye(states.shape[1], device=states.device).expand(states.shape[0], -1, -1)
    for layer, count in zip(tower.encoder.layers, chain(merges, repeat(0)), strict=False):
        if not count:
            states = layer(states, None)
            continue
        attended, keys, attention = _attend(layer.self_attn, layer.layer_norm1(states))
        sizes = members.sum(2)[:, None]
        joins = _joins(keys.float(), (sizes @ attention)[:, 0], count)
        shares = joins * sizes
        states = (shares / shares.sum(2, keepdim=True)).to(states.dtype) @ (states + attended)
        states, members = states + layer.mlp(layer.layer_norm2(states)), joins @ members
    states = tower.post_layernorm(states)
    return members.transpose(1, 2).to(states.dtype) @ states, tower.head(states)


def _attend(heads: Any, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Also returns the keys, and the mean head's weights: [images, queries, keys]."""
    keys = heads.k_proj(states)
    query, key, value = (
        part.unflatten(2, (heads.num_heads, heads.head_dim)).transpose(1, 2)
        for part in (heads.q_proj(states), keys, heads.v_proj(states))
    )
    weights = (query @ key.transpose(2, 3) * heads.scale).float().softmax(3)
    attended = (weights.to(value.dtype) @ value).transpose(1, 2).flatten(2)
    return heads.out_proj(attended), keys, weights.mean(1)


def _joins(keys: Tensor, heeded: Tensor, count: int) -> Tensor:
    """[images, tokens - count, tokens], with a 1 where an old token goes into a new one.

    Each even token picks the odd one that it would cost least to join, and the cheapest go.
    """
    keys = keys - keys.mean(1, keepdim=True)
    lengths = keys.square().sum(2)
    products = keys[:, ::2] @ keys[:, 1::2].transpose(1, 2)
    distances = lengths[:, ::2, None] + lengths[:, None, 1::2] - 2 * products
    # Ward's criterion, with the attention that a token gets as its mass.
    costs, partners = (distances / (1 / heeded[:, ::2, None] + 1 / heeded[:, None, 1::2])).min(2)
    ranked = costs.topk(costs.shape[1], largest=False).indices
    rows = torch.eye(keys.shape[1], device=keys.device)
    going, staying = rows[::2][ranked[:, :count]], rows[::2][ranked[:, count:]]
    odd = rows[1::2]
    arriving = rows[2 * partners.gather(1, ranked[:, :count]) + 1]
    return torch.cat([staying, odd + odd @ arriving.transpose(1, 2) @ going], dim=1)
