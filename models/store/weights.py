"""`weights.safetensors`: a model's own layers, and what tuning changed in its text backbone.

own.NAME            a parameter: fp16 for a matrix, else fp32
text.NAME.change    tuned minus pretrained, in steps: int8, or uint8 holding two 4-bit values
text.NAME.step      the size of a step, for each row

A change of low rank is stored as its two factors, NAME.left and NAME.right, each in that way.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from moodstream.models.store.errors import ModelError
from moodstream.models.store.folder import SPEC_FILE, WEIGHTS_FILE

SMALLEST_FACTORED = 16
NEGLIGIBLE_ENERGY = 1e-7  # of the strongest direction's: far below what 8 bits lose
_SIDES = ".left", ".right"


def encode_weights(
    own: Mapping[str, Tensor], changes: Mapping[str, Tensor], bits: int
) -> dict[str, Tensor]:
    tensors = {
        f"own.{name}": (value.half() if value.dim() > 1 else value).cpu().contiguous()
        for name, value in own.items()
    }
    for name, change in changes.items():
        if factors := _factors(change, bits):
            for side, factor in zip(_SIDES, factors, strict=True):
                tensors |= _in_steps(name + side, factor, 8)
        else:
            tensors |= _in_steps(name, change, bits)
    return tensors


def _in_steps(name: str, change: Tensor, bits: int) -> dict[str, Tensor]:
    # Only matrices are large enough to be worth the coarser steps.
    packed = bits == 4 and change.dim() == 2 and change.shape[1] % 2 == 0
    step = change.abs().amax(-1, keepdim=True).clamp(min=1e-12) / (7 if packed else 127)
    steps = (change / step).round().to(torch.int8).contiguous()
    return {f"text.{name}.change": _pack(steps) if packed else steps, f"text.{name}.step": step}


def _factors(change: Tensor, bits: int) -> tuple[Tensor, Tensor] | None:
    """[rank, rows] and [rank, columns], if they hold all of the change in fewer bytes."""
    if change.dim() != 2 or min(change.shape) < SMALLEST_FACTORED:
        return None
    if change.shape[0] > change.shape[1]:
        return found[::-1] if (found := _factors(change.T, bits)) else None
    # The eigenvectors of the smaller square cost a fraction of a full decomposition.
    energies, directions = torch.linalg.eigh(change.double() @ change.double().T)
    left = directions[:, energies > NEGLIGIBLE_ENERGY * energies[-1]].T.float()
    smaller = 0 < 8 * len(left) * sum(change.shape) < bits * change.numel()
    return (left, left @ change) if smaller else None


def decode_weights(tensors: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the model's own tensors, and the changes to its pretrained text backbone."""
    own, changes = {}, {}
    for key, value in tensors.items():
        part, _, name = key.partition(".")
        if part == "own":
            own[name] = value
        elif name.endswith(".change"):
            name = name.removesuffix(".change")
            steps = _unpack(value) if value.dtype == torch.uint8 else value
            changes[name] = steps * tensors[f"text.{name}.step"]
    for name in [key.removesuffix(_SIDES[0]) for key in changes if key.endswith(_SIDES[0])]:
        left, right = (changes.pop(name + side) for side in _SIDES)
        changes[name] = left.T @ right
    return own, changes


def read_weights(folder: Path) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    try:
        return decode_weights(load_file(folder / WEIGHTS_FILE))
    except SafetensorError as error:
        raise ModelError(f"{folder / WEIGHTS_FILE} is damaged: {error}") from None


def load_own(folder: Path, own: Mapping[str, Tensor], stored: Mapping[str, Tensor]) -> None:
    if {k: v.shape for k, v in stored.items()} != {k: v.shape for k, v in own.items()}:
        raise ModelError(f"the weights in {folder} do not fit its {SPEC_FILE}")
    for name, value in stored.items():
        own[name].copy_(value)


def find_changes(tuned: nn.Module, pretrained: nn.Module) -> dict[str, Tensor]:
    pairs = (
        (n, p.detach().cpu(), pretrained.get_parameter(n)) for n, p in tuned.named_parameters()
    )
    return {name: new - old.detach() for name, new, old in pairs if not torch.equal(new, old)}


@torch.no_grad()
def apply_changes(backbone: nn.Module, changes: dict[str, Tensor]) -> None:
    for name, change in changes.items():
        parameter = backbone.get_parameter(name)
        parameter.add_(change.to(parameter))


def _pack(steps: Tensor) -> Tensor:
    low, high = (steps + 8).to(torch.uint8).chunk(2, dim=1)
    return low | high << 4


def _unpack(packed: Tensor) -> Tensor:
    return torch.cat([packed & 15, packed >> 4], dim=1).to(torch.int8) - 8
