"""Choosing how to run a post model. Torch is imported only if it is chosen."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from tokenizers import Tokenizer

from moodstream.models.post.rows import Outputs, Row
from moodstream.models.post.spec import PostSpec
from moodstream.models.runtime.batching import Map
from moodstream.models.runtime.builds import NotExportable, find_build
from moodstream.models.runtime.built_post import DESCRIPTION_FILE, BuiltPost
from moodstream.models.runtime.built_text import TOKENIZER_FILE, open_text
from moodstream.models.runtime.hardware import gpu_count
from moodstream.models.spec import Precision
from moodstream.models.store.folder import digest, read_spec
from moodstream.models.text.tokens import TextReader

log = logging.getLogger(__name__)


class Runtime(Protocol):
    """`PostNetwork` on some hardware. Any thread may call it."""

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        """frames: each [size, size, 3] in bytes. Returns [frames, regions, width]."""

    def run(self, rows: Sequence[Row]) -> list[Outputs]: ...

    def memory_bytes(self) -> int:
        """What it holds on a GPU."""


class Loaded(NamedTuple):
    runtime: Runtime
    reader: TextReader | None
    description: str  # all that shapes its arithmetic


class _PicturesOnDemand:
    """Text needs no image backbone, which is most of a model's download, build and memory."""

    def __init__(self, words: Runtime, load_pictures: Callable[[], Runtime]) -> None:
        self._runtime, self._load, self._loading = words, cache(load_pictures), threading.Lock()

    def see(self, frames: Sequence[np.ndarray]) -> np.ndarray:
        with self._loading:
            self._runtime = self._load()
        return self._runtime.see(frames)

    def run(self, rows: Sequence[Row]) -> list[Outputs]:
        return self._runtime.run(rows)

    def memory_bytes(self) -> int:
        return 0


def load_runtime(
    folder: Path, device: str, precision: Precision, map_batches: Map = map, cores: int = 1
) -> Loaded:
    """`map_batches` runs batches on so many `cores`."""
    if not takes_a_build(device, precision):
        return _in_torch(folder, device, precision, map_batches)
    text = read_spec(folder, PostSpec).architecture.text
    try:
        first = post_build(folder, "words" if text else "pictures")
    except NotExportable as error:
        slower, reader, description = _in_torch(folder, "cpu", precision, map_batches)
        return Loaded(slower, reader, f"{description}, since its export to ONNX failed ({error})")
    how = (first / DESCRIPTION_FILE).read_text(encoding="utf-8")
    description = f"cpu with build {first.name}, {how}"
    encode = open_text(first, cores) if text else None
    runtime = BuiltPost(encode, map_batches).with_build(first)
    if text is None:
        return Loaded(runtime, None, description)

    def load_pictures() -> Runtime:
        try:
            return runtime.with_build(post_build(folder, "pictures"))
        except NotExportable as error:
            log.warning("Running in PyTorch, since the export of pictures failed (%s)", error)
            return _in_torch(folder, "cpu", precision, map_batches).runtime

    reader = TextReader(Tokenizer.from_file(str(first / TOKENIZER_FILE)), text)
    return Loaded(_PicturesOnDemand(runtime, load_pictures), reader, description)


def post_build(folder: Path, part: str) -> Path:
    program = "moodstream.models.runtime.post_export"
    return find_build(program, (digest(folder), part), str(folder), part)


def _in_torch(folder: Path, device: str, precision: Precision, map_batches: Map) -> Loaded:
    import torch

    from moodstream.models.post.model import PostModel
    from moodstream.models.runtime.device import choose_device, choose_dtype
    from moodstream.models.runtime.graphs import Graphs
    from moodstream.models.runtime.in_torch import TorchRuntime

    torch.set_num_threads(1)  # `map_batches` gives each core whole batches
    chosen = choose_device(device)
    model = PostModel.load(folder, choose_dtype(chosen, precision))
    graphs = Graphs(chosen) if chosen.type == "cuda" else None
    runtime, text, image = TorchRuntime(model, chosen, graphs, map_batches), model.text, model.image
    if graphs:
        runtime.warm_up(text.spec.window if text else None, image.spec.size if image else None)
    description = f"{chosen.type} with PyTorch in {model.dtype}"
    return Loaded(runtime, text.reader if text else None, description)


def takes_a_build(device: str, precision: Precision) -> bool:
    """A CPU does, unless a precision is asked for."""
    if precision != "auto":
        return False
    if device != "auto" or not gpu_count():
        return device in ("auto", "cpu")
    from moodstream.models.runtime.device import choose_device

    return choose_device(device).type == "cpu"
