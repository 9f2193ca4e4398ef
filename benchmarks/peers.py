"""The fastest other runtimes on the same text backbone: the encoder alone, with no head.

Each runs as its makers convert it, with the engine's own advantages: its text preparation, batches
sorted by length, and a whole batch for each core.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.converters import TransformersConverter
from transformers import AutoTokenizer

from benchmarks.deployment import Posts
from moodstream.models.backbones.pretrained import TextBackbone, pretrained
from moodstream.models.runtime import probes
from moodstream.models.runtime.built_text import GRAPH_FILE, WORD_VECTORS_FILE, text_batches
from moodstream.models.runtime.hardware import allowed_cores
from moodstream.models.runtime.tracing import trace_text
from moodstream.models.spec import TextSpec
from moodstream.models.text.windows import Window, padded
from moodstream.stream.settings import ScoringSettings

Encode = Callable[[list[Window], int], object]


def peer_rates(spec: TextSpec, posts: Posts) -> Iterator[tuple[str, float]]:
    backbone = TextBackbone(spec).requires_grad_(False).eval()
    peers = {"CTranslate2 int8 as published": _ctranslate2, "OpenVINO int8 at our size": _openvino}
    for name, load in peers.items():
        with tempfile.TemporaryDirectory() as folder:
            encode = load(backbone, Path(folder))
            _rate(backbone, encode, posts[:64])
            yield f"{name}, the encoder alone", _rate(backbone, encode, posts)


def ctranslate2_rates(spec: TextSpec, *sets: Posts) -> list[float]:
    backbone = TextBackbone(spec)
    with tempfile.TemporaryDirectory() as folder:
        encode = _ctranslate2(backbone, Path(folder))
        _rate(backbone, encode, sets[0][:64])
        return [_rate(backbone, encode, posts) for posts in sets]


def _rate(backbone: TextBackbone, encode: Encode, posts: Posts) -> float:
    size, started, running = ScoringSettings().batch_size, time.perf_counter(), []
    with ThreadPoolExecutor(allowed_cores()) as threads:
        for start in range(0, len(posts), size):
            texts = [post["text"] for post in posts[start : start + size]]
            rows = [window for found in backbone.reader.windows(texts) for window in found]
            for length, indices in text_batches([len(row) for row in rows]):
                running.append(threads.submit(encode, [rows[at] for at in indices], length))
        for batch in running:
            batch.result()
    return len(posts) / (time.perf_counter() - started)


def _ctranslate2(backbone: TextBackbone, folder: Path) -> Encode:
    class Converter(TransformersConverter):
        def load_tokenizer(self, *_: Any, **__: Any) -> Any:
            tokenizer = pretrained(AutoTokenizer, backbone.spec)
            # The table has spare rows, for which the converter wants tokens.
            spare = backbone.encoder.config.vocab_size - len(tokenizer)
            tokenizer.add_tokens([f"<spare {at}>" for at in range(spare)])
            return tokenizer

    converter = Converter(backbone.spec.name, revision=backbone.spec.revision)
    converter.convert(str(folder), quantization="int8", force=True)
    encoder = ctranslate2.Encoder(
        str(folder), compute_type="int8", inter_threads=allowed_cores(), intra_threads=1
    )
    return lambda rows, _: encoder.forward_batch(rows)


def _openvino(backbone: TextBackbone, folder: Path) -> Encode:
    # Both would report their use, unless this package seems to be missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import nncf
    import openvino

    trace_text(backbone, folder)
    table, core = np.load(folder / WORD_VECTORS_FILE), openvino.Core()

    def arrays(rows: list[Window], length: int) -> dict[str, np.ndarray]:
        ids, mask = padded(rows, length)
        return {"tokens": table[ids], "mask": mask}

    samples = [arrays([found[0]], len(found[0])) for found in backbone.reader.windows(probes.TEXTS)]
    model = nncf.quantize(
        core.read_model(folder / GRAPH_FILE),
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER,
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    options = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": allowed_cores()}
    compiled = core.compile_model(model, "CPU", options)
    return lambda rows, length: compiled.create_infer_request().infer(arrays(rows, length))
