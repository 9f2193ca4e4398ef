"""What this process may compute on. Imports no torch, which takes seconds and 500 MB."""

import ctypes

import numpy as np


def allowed_cores() -> int:
    """Physical cores, within the affinity mask and a container's quota."""
    import joblib  # here, since `benchmarks.gpu` runs where it is not installed

    return int(joblib.cpu_count(only_physical_cores=True))


def has_avx512() -> bool:
    features = np.show_config(mode="dicts")["SIMD Extensions"].get("found", ())
    return "X86_V4" in features or "AVX512_SKX" in features  # its name before NumPy 2.4


def gpu_count() -> int:
    """NVIDIA GPUs, within CUDA_VISIBLE_DEVICES."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if failed else count.value
