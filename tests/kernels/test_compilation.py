import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

pytest.importorskip("triton")

# The most shared memory that one block may have. sm_86 and sm_89 cards allow only 99 KB, and there
# the autotuner passes over a config that does not fit.
SHARED_BYTES = {80: 163 * 1024, 90: 227 * 1024}


def test_every_config_compiles_for_ampere_and_hopper_within_shared_memory():
    builds = {
        capability: subprocess.Popen(
            [sys.executable, "-m", "tests.kernels.compile_for_cards", str(capability)],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"TRITON_INTERPRET": "0"},
            stdout=subprocess.PIPE,
        )
        for capability in SHARED_BYTES
    }
    for capability, build in builds.items():
        kernels = [json.loads(line) for line in build.communicate()[0].splitlines()]
        assert build.returncode == 0
        assert kernels
        for name, cubin_bytes, shared_bytes in kernels:
            assert cubin_bytes > 0, name
            assert shared_bytes <= SHARED_BYTES[capability], name
