"""Texts as vectors that lie close where they mean the same, in any language."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tokenizers import Tokenizer

from moodstream.models.runtime.batching import batches_by_length, token_budget
from moodstream.models.runtime.builds import NotExportable, find_build
from moodstream.models.runtime.built_text import TOKENIZER_FILE, TOKENS_IN_A_BATCH, open_text
from moodstream.models.runtime.choice import takes_a_build
from moodstream.models.runtime.hardware import allowed_cores
from moodstream.models.spec import TextSpec
from moodstream.models.text.tokens import TextReader
from moodstream.models.text.windows import Window

log = logging.getLogger(__name__)

# Not the post model's backbone: tuned for feeling, that has lost what a post is about.
ENCODER = TextSpec(
    name="ibm-granite/granite-embedding-107m-multilingual",
    revision="d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    window=64,
    preparation=2,
)
WIDTH = 384
# A complaint says what it is about in its first lines.
MOST_CHARS = 400


class Embedder:
    """It loads with its first text. Any thread may call it."""

    def __init__(self, device: str = "auto", threads: int = 0) -> None:
        self._device, self._cores = device, threads or allowed_cores()
        self._loading, self.is_loaded = threading.Lock(), False

    def load(self) -> None:
        with self._loading:
            if not self.is_loaded:
                self._load()
                self.is_loaded = True

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, WIDTH], each of length 1."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        if not texts:
            return vectors
        self.load()
        rows = [found[0] for found in self._reader.windows([text[:MOST_CHARS] for text in texts])]

        def run(batch: tuple[int, list[int]]) -> None:
            length, indices = batch
            vectors[indices] = self._encode([rows[at] for at in indices], length)[:, 0]

        with ThreadPoolExecutor(self._cores) as pool:
            list(pool.map(run, batches_by_length([*map(len, rows)], self._budget)))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _load(self) -> None:
        if takes_a_build(self._device, "auto"):
            try:
                build = find_build("moodstream.models.embedding.export", ENCODER.model_dump())
            except NotExportable as error:
                log.warning("Embedding in PyTorch, since its export failed (%s)", error)
            else:
                self._reader = TextReader(Tokenizer.from_file(str(build / TOKENIZER_FILE)), ENCODER)
                self._encode, self._budget = open_text(build, self._cores), TOKENS_IN_A_BATCH
                return
        self._load_in_torch()

    def _load_in_torch(self) -> None:
        import torch

        from moodstream.models.backbones.pretrained import TextBackbone
        from moodstream.models.runtime.device import autocast, choose_device, choose_dtype

        def encode(rows: Sequence[Window], length: int) -> np.ndarray:
            with torch.inference_mode(), autocast(device, choose_dtype(device)):
                return backbone.read(rows, length)[:, :1].float().cpu().numpy()

        device = choose_device(self._device)
        backbone = TextBackbone(ENCODER).eval().to(device)
        self._reader, self._encode = backbone.reader, encode
        self._budget, self._cores = token_budget(device.type), 1
