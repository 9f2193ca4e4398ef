"""Running an ONNX graph. Imports no torch."""

from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, SessionOptions

# In a graph, inputs and outputs share one set of names.
OUTPUT = "output/"


def open_session(model: Path | bytes) -> InferenceSession:
    options = SessionOptions()
    # Each core takes whole batches. Threads that share one product all wait for the slowest.
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return InferenceSession(model, options, ["CPUExecutionProvider"])


def named_outputs(
    session: InferenceSession, inputs: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    names = (output.name.removeprefix(OUTPUT) for output in session.get_outputs())
    return dict(zip(names, session.run(None, inputs), strict=True))
