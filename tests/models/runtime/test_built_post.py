import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

from moodstream.models.images.decoding import decode_image
from moodstream.models.post.readout import sentiment
from moodstream.models.post.rows import Row
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime import builds
from moodstream.models.runtime.choice import load_runtime, post_build
from moodstream.models.runtime.int8 import overflow_probe, quantise
from moodstream.models.runtime.overflow import PROBE, weight_steps
from moodstream.models.runtime.sessions import open_session
from moodstream.models.store.folder import find_model, read_spec
from tests.pictures import RAIN, SAMPLES, SUNSHINE

SHIPPED = find_model("shipped", "post")


def product_model(weight):
    def matrix(name):
        return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None])]

    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph(
        [node], "g", matrix("x"), matrix("y"), [numpy_helper.from_array(weight, "w")]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


@pytest.mark.parametrize("steps", sorted({63, weight_steps()}))
@pytest.mark.parametrize("batched", [False, True])
def test_one_huge_token_and_one_of_zeros_cost_the_others_nothing(steps, batched):
    rng = np.random.default_rng(0)
    weight, x = (rng.normal(size=shape).astype(np.float32) for shape in ((256, 300), (9, 256)))
    x[0] *= 1e4
    x[1] = weight[:, 0] = 0
    model = product_model(weight)
    assert quantise(model, steps, batched=batched)
    (found,) = open_session(model.SerializeToString()).run(None, {"x": x})
    errors, sizes = (np.linalg.norm(y, axis=1) for y in (found - x @ weight, x @ weight))
    assert (errors <= 0.025 * sizes).all()


def test_the_stored_probe_is_the_one_that_the_source_describes():
    assert onnx.load(PROBE).graph == onnx.load_from_string(overflow_probe()).graph


def test_small_products_stay_exact():
    assert not quantise(product_model(np.ones((128, 512), np.float32)), 127, batched=True)


@pytest.mark.slow
def test_the_shipped_model_in_int8_agrees_with_fp32_and_ignores_its_batch():
    spec, threads = read_spec(SHIPPED, PostSpec), torch.get_num_threads()
    lines = (SAMPLES / "posts.jsonl").read_bytes().splitlines()
    texts = [text for line in lines if (text := json.loads(line).get("text"))]
    frames = [np.asarray(decode_image(data, 224)[0]) for data in (SUNSHINE, RAIN)]

    def score(precision):
        runtime, reader, description = load_runtime(SHIPPED, "cpu", precision, map)
        sun, rain = runtime.see(frames)
        rows = [Row(found[0], None) for found in reader.windows(texts)]
        rows += [Row([], rain), rows[2]._replace(picture=sun)]
        rows.append(Row([5, 6, 7, *rows[3].window], None))  # pads that row in its batch
        outputs = runtime.run(rows)
        shares = np.array([sentiment(spec, [row], "text") for row in outputs])
        (alone,) = runtime.run(rows[3:4])
        return (
            description,
            shares,
            np.allclose(alone["sentiment"], outputs[3]["sentiment"], atol=1e-5),
        )

    (description, fast, same_alone), (_, exact, _) = score("auto"), score("fp32")
    torch.set_num_threads(threads)
    assert "words in int8 on CTranslate2" in description
    pictures = post_build(SHIPPED, "pictures")
    assert (pictures / "description.txt").read_text() == "pictures in int8 on ONNX Runtime"
    assert same_alone
    assert np.abs(fast - exact).max(1).mean() < 0.02


@pytest.mark.slow
def test_a_build_is_made_once_and_serves_without_torch(monkeypatch):
    build = post_build(SHIPPED, "words")
    monkeypatch.setattr(builds, "_export", None)
    assert post_build(SHIPPED, "words") == build
    program = (
        "import sys; from moodstream.stream.host.post_engine import PostEngine, ScoringSettings;"
        "engine = PostEngine(ScoringSettings(device='cpu')); engine.expects_pictures = True;"
        "engine.check(); print({'torch', 'onnx'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.slow
def test_no_neighbour_in_a_batch_moves_a_row_of_any_length():
    runtime, rng = load_runtime(SHIPPED, "cpu", "auto").runtime, np.random.default_rng(0)
    rows = [Row([0, *rng.integers(5, 20_000, size).tolist(), 2]) for size in range(45)]
    for row, together in zip(rows, runtime.run(rows), strict=True):
        (alone,) = runtime.run([row])
        np.testing.assert_allclose(alone["sentiment"], together["sentiment"], atol=1e-5)
