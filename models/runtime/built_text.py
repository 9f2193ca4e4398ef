"""A text backbone that was built for a CPU. Imports no torch."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from moodstream.models.runtime.batching import batches_by_length
from moodstream.models.runtime.hardware import has_avx512
from moodstream.models.runtime.sessions import open_session
from moodstream.models.text.windows import Window, padded

# Fewer would read the weights from memory too often; more would spill out of a core's cache.
TOKENS_IN_A_BATCH = 320
CTRANSLATE2_FILE = "model.bin"
GRAPH_FILE = "text.onnx"
WORD_VECTORS_FILE = "words.npy"
TOKENIZER_FILE = "tokenizer.json"

# From rows and a padded length to their states, [rows, length, features].
Encode = Callable[[Sequence[Window], int], np.ndarray]


text_batches = partial(batches_by_length, budget=TOKENS_IN_A_BATCH)


def open_text(build: Path, cores: int = 1) -> Encode:
    """As many threads as `cores` may call it at once."""
    if (build / CTRANSLATE2_FILE).exists():
        return _in_ctranslate2(build, cores)
    session = open_session(build / GRAPH_FILE)
    word_vectors = np.load(build / WORD_VECTORS_FILE, mmap_mode="r")

    def encode(rows: Sequence[Window], length: int) -> np.ndarray:
        ids, mask = padded(rows, length)
        return session.run(None, {"tokens": word_vectors[ids], "mask": mask})[0]

    return encode


def _in_ctranslate2(build: Path, cores: int) -> Encode:
    if has_avx512():
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # it never chooses that by itself
    from ctranslate2 import Encoder, StorageView

    encoder = Encoder(str(build), compute_type="int8", inter_threads=cores, intra_threads=1)

    def encode(rows: Sequence[Window], length: int) -> np.ndarray:
        # Padded by us, so that attention sums in one order whatever else is in the batch.
        ids, mask = padded(rows, length)
        arrays = ids.astype(np.int32), mask.sum(1, dtype=np.int32)
        output = encoder.forward_batch(*map(StorageView.from_array, arrays))
        return np.array(output.last_hidden_state)

    return encode
