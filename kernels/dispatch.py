"""Where the Triton kernels run, and where the PyTorch references do."""

import os
import shutil
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import torch

# Triton needs Ampere or later, and the kernels' tf32 products are NVIDIA's.
_FIRST_CAPABILITY = 8
# It also builds its launchers with a C compiler and Python's headers, which slim images lack.
_HAS_TRITON = (
    find_spec("triton") is not None
    and torch.version.hip is None
    and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
    and Path(sysconfig.get_path("include"), "Python.h").is_file()
)


def runs_triton(tensor: torch.Tensor) -> bool:
    return (
        _HAS_TRITON
        and tensor.is_cuda
        and tensor.dtype != torch.float64
        and torch.cuda.get_device_properties(tensor.device).major >= _FIRST_CAPABILITY
    )
