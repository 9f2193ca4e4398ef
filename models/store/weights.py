"""`weights.safetensors`: a model's own layers, and what tuning changed in its text backbone.

own.NAME            a parameter: fp16 for a matrix, else fp32
text.NAME.change    tuned minus pretrained, in steps: int8, or uint8 holding two 4-bit values
text.NAME.step      the size of a step, for each row
"""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from moodstream.models.store.folder import SPEC_FILE, WEIGHTS_FILE, ModelError


def save_weights(path: Path, own: nn.Module, changes: dict[str, Tensor], bits: int) -> None:
    tensors = {
        f"own.{name}": (value.half() if value.dim() > 1 else value).cpu().contiguous()
        for name, value in own.state_dict().items()
    }
    for name, change in changes.items():
        # Only matrices are large enough to be worth the coarser steps.
        packed = bits == 4 and change.dim() == 2 and change.shape[1] % 2 == 0
        step = change.abs().amax(-1, keepdim=True).clamp(min=1e-12) / (7 if packed else 127)
        steps = (change / step).round().to(torch.int8)
        tensors[f"text.{name}.change"] = _pack(steps) if packed else steps
        tensors[f"text.{name}.step"] = step
    # Not save_file, whose files only their owner may read.
    path.write_bytes(save(tensors))


def read_weights(path: Path) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Return the model's own parameters, and the changes to its pretrained text backbone."""
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged: {error}") from None
    own, changes = {}, {}
    for key, value in tensors.items():
        part, _, name = key.partition(".")
        if part == "own":
            own[name] = value
        elif name.endswith(".change"):
            name = name.removesuffix(".change")
            steps = _unpack(value) if value.dtype == torch.uint8 else value
            changes[name] = steps * tensors[f"text.{name}.step"]
    return own, changes


def load_weights(folder: Path, own: nn.Module, pretrained: nn.Module | None) -> None:
    parameters, changes = read_weights(folder / WEIGHTS_FILE)
    try:
        own.load_state_dict(parameters)
    except RuntimeError as error:
        raise ModelError(f"the weights in {folder} do not fit its {SPEC_FILE}") from error
    if pretrained is not None:
        apply_changes(pretrained, changes)


def find_changes(tuned: nn.Module, pretrained: nn.Module) -> dict[str, Tensor]:
    pairs = (
        (n, p.detach().cpu(), pretrained.get_parameter(n)) for n, p in tuned.named_parameters()
    )
    return {name: new - old.detach() for name, new, old in pairs if not torch.equal(new, old)}


@torch.no_grad()
def apply_changes(backbone: nn.Module, changes: dict[str, Tensor]) -> None:
    for name, change in changes.items():
        backbone.get_parameter(name).add_(change)


def _pack(steps: Tensor) -> Tensor:
    low, high = (steps + 8).to(torch.uint8).chunk(2, dim=1)
    return low | high << 4


def _unpack(packed: Tensor) -> Tensor:
    return torch.cat([packed & 15, packed >> 4], dim=1).to(torch.int8) - 8
