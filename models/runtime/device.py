"""Choosing the device and its precision."""

import logging

import torch

from moodstream.models.runtime.hardware import gpu_count
from moodstream.models.spec import Precision

log = logging.getLogger(__name__)

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def choose_device(name: str) -> torch.device:
    """`auto` takes the first card that can run, and says so if it passes over all of them."""
    # cuDNN's attention plans anew for each shape and thread, for up to half a second.
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.backends.cudnn.allow_tf32 = False  # fp32 is asked for to be exact
    if name == "auto":
        cards = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)
        if (card := next((card for card in cards if not _obstacle(card)), None)) is not None:
            return torch.device("cuda", card) if card else torch.device("cuda")
        if gpu_count():
            log.warning("Using the CPU and not the GPU: %s", _obstacle(0))
        return torch.device("cpu")
    device = torch.device(name)
    if device.type == "cuda" and (obstacle := _obstacle(device.index or 0)):
        raise ValueError(f"device {name} was asked for, but {obstacle}")
    return device


def _obstacle(card: int) -> str | None:
    """Why this build of PyTorch cannot compute on a card. Takes none of the card's memory."""
    build, cuda = f"PyTorch {torch.__version__}", torch.version.cuda
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if not count and gpu_count():
        if not cuda:
            return f"{build} was built without CUDA"
        return f"{build} cannot use NVIDIA's driver: it needs one for CUDA {cuda} (see nvidia-smi)"
    if card >= count:
        return f"PyTorch sees {count} GPUs"
    if not cuda:  # ROCm names its architectures otherwise
        return None
    capability, targets = torch.cuda.get_device_capability(card), torch.cuda.get_arch_list()
    if any(_runs_on(target, capability) for target in targets):
        return None
    return (
        f"{build} has no code for the {torch.cuda.get_device_name(card)} "
        f"(sm_{capability[0]}{capability[1]}), only for {', '.join(targets)}"
    )


def _runs_on(target: str, capability: tuple[int, int]) -> bool:
    """Machine code (`sm_86`) runs on later cards of its generation, and PTX on all later ones."""
    kind, number = target.split("_")[:2]
    major, minor = divmod(int(number.rstrip("af")), 10)
    return (major, minor) <= capability and (kind == "compute" or major == capability[0])


def choose_dtype(device: torch.device, precision: Precision = "auto") -> torch.dtype:
    """`auto` takes 16 bits only where the hardware computes in them; emulation is slower."""
    if precision != "auto":
        return DTYPES[precision]
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if major >= 8 else torch.float16 if major == 7 else torch.float32
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
