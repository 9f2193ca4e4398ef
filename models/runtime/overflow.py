"""Whether this processor's 8-bit products overflow."""

from pathlib import Path

import numpy as np

from moodstream.models.runtime.sessions import open_session

# Stored, because importing onnx to make it would add most of a second to every start.
PROBE = Path(__file__).with_suffix(".onnx")
PROBE_SIDE = 64


def weight_steps() -> int:
    """127, or 63 on a processor without VNNI, which sums pairs of products in 16 bits."""
    inputs = {"x": np.full((PROBE_SIDE, PROBE_SIDE), 255, np.uint8)}
    (sums,) = open_session(PROBE).run(None, inputs)
    return 127 if (sums == PROBE_SIDE * 255 * 127).all() else 63
