"""Rewriting an ONNX graph so that its large products run in 8 bits."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from moodstream.models.runtime.overflow import PROBE_SIDE, weight_steps

# In a backbone, smaller products gain too little for their rounding.
SMALLEST_SIDE = 256
_OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]


def overflow_probe() -> bytes:
    """The content of `overflow.onnx`: a product with the largest weights that 8 bits hold."""
    shape = [PROBE_SIDE, PROBE_SIDE]
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "w"], ["y"])],
        "overflow",
        [helper.make_tensor_value_info("x", onnx.TensorProto.UINT8, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.INT32, shape)],
        [numpy_helper.from_array(np.full(shape, 127, np.int8), "w")],
    )
    return helper.make_model(graph, opset_imports=_OPSETS, ir_version=9).SerializeToString()


def quantize_if_accurate(
    file: Path, error: Callable[[], float], most_exact: float, most_int8: float | None
) -> str:
    """Leave the graph in 8 bits if its `error` allows, else as it is, and say which."""
    if not error() <= most_exact:
        raise ArithmeticError("the exported model gives other results")
    graph = onnx.load_from_string(exact := file.read_bytes())
    batched = bool(graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param)
    if most_int8 is not None and quantise(graph, weight_steps(), batched=batched):
        onnx.save(graph, file)
        if error() <= most_int8:
            return "int8"
        file.write_bytes(exact)
    return "fp32"


def quantise(
    model: onnx.ModelProto, steps: int, *, batched: bool, smallest: int = SMALLEST_SIDE
) -> bool:
    """Change `model` in place, and say whether it had any product to change.

    Weights get a scale for each column and inputs one for each token. With ONNX Runtime's own
    single scale, one token's outlier coarsens all the others: the error is three times larger.
    """
    graph = model.graph
    weights = {w.name: w for w in graph.initializer if len(w.dims) == 2 and min(w.dims) >= smallest}
    nodes: list[onnx.NodeProto] = []
    constants = {
        "int8/axis": np.array([-1]),
        "int8/floor": np.array(1e-12, np.float32),
        "int8/step": np.array(1 / 127, np.float32),
        "int8/zero": np.array(128, np.uint8),
    }
    for node in graph.node:
        if node.op_type == "MatMul" and (name := node.input[1]) in weights:
            weight = numpy_helper.to_array(weights[name])
            scale = np.abs(weight).max(0).clip(1e-12) / steps
            constants[f"{name}/int8"] = (weight / scale).round().astype(np.int8)
            constants[f"{name}/scale"] = scale
            nodes += _scaled_product(node.input[0], name, node.output[0], batched)
        else:
            nodes.append(node)
    if len(nodes) == len(graph.node):
        return False
    used = {name for node in nodes for name in node.input}
    kept = [found for found in graph.initializer if found.name in used]
    kept += [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(_OPSETS[1])
    return True


def _scaled_product(x: str, weight: str, y: str, batched: bool) -> list[onnx.NodeProto]:
    node, fused = helper.make_node, partial(helper.make_node, domain="com.microsoft")
    unit, steps, small, scale = (f"{y}/{part}" for part in ("unit", "steps", "small", "scale"))
    int8, column_scale = f"{weight}/int8", f"{weight}/scale"
    if batched:
        # A fixed range, so that no row's rounding depends on another.
        product = [
            node("QuantizeLinear", [unit, "int8/step", "int8/zero"], [steps]),
            fused(
                "MatMulIntegerToFloat",
                [steps, int8, "int8/step", column_scale, "int8/zero"],
                [small],
            ),
        ]
    else:
        # The input's own range, which gains a bit where a GELU has left few negative values.
        product = [fused("DynamicQuantizeMatMul", [unit, int8, column_scale], [small])]
    return [
        node("Abs", [x], [f"{y}/sizes"]),
        node("ReduceMax", [f"{y}/sizes", "int8/axis"], [f"{y}/largest"]),
        node("Max", [f"{y}/largest", "int8/floor"], [scale]),
        node("Div", [x, scale], [unit]),
        *product,
        node("Mul", [small, scale], [y]),
    ]
