"""A text backbone that was built for a CPU. Imports no torch."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from moodstream.models.runtime.batching import merged_batches
from moodstream.models.runtime.hardware import has_avx512
from moodstream.models.runtime.sessions import open_session
from moodstream.models.text.windows import Window, padded

# Fewer would read the weights from memory too often; more would spill out of a core's cache.
TOKENS_IN_A_BATCH = 320
# The heads pay for padding, even where the backbone does not.
MOST_PADDING = 40
CTRANSLATE2_FILE = "model.bin"
GRAPH_FILE = "text.onnx"
WORD_VECTORS_FILE = "words.npy"
TOKENIZER_FILE = "tokenizer.json"

# From rows and the longest one's length to their states, [rows, length, features].
Encode = Callable[[Sequence[Window], int], np.ndarray]


def text_batches(lengths: Sequence[int], cores: int = 1) -> Iterator[tuple[int, list[int]]]:
    """A few posts are shared out too, or one core would keep them all waiting."""
    share = max(lengths, default=0) * -(-len(lengths) // cores)
    return merged_batches(lengths, min(share, TOKENS_IN_A_BATCH), MOST_PADDING)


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
    from ctranslate2 import Encoder

    encoder = Encoder(str(build), compute_type="int8", inter_threads=cores, intra_threads=1)
    return lambda rows, _: np.array(encoder.forward_batch([*map(list, rows)]).last_hidden_state)
