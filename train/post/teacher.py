"""Distillation: another model's probabilities as soft labels, computed once and cached."""

import numpy as np

from models.device import choose_dtype
from models.folder import digest, find_model, read_spec
from models.post_model import PostInput, PostModel
from models.spec import ModelSpec
from train.config import TrainingError
from train.feature_cache import FeatureCache, cache_key
from train.processes import Process

TEXTS_AT_ONCE = 2048


class Teacher:
    def __init__(self, name: str, labels: list[str], cache: FeatureCache, process: Process) -> None:
        self._folder, self._cache, self._process = find_model(name, "post"), cache, process
        spec = read_spec(self._folder, ModelSpec)
        if spec.labels != labels or spec.architecture.text is None:
            raise TrainingError(f"the teacher must read text and have the labels {labels}")
        self._digest = digest(self._folder)

    def prepare(self, texts: set[str]) -> None:
        process = self._process
        todo = [t for t in process.share(sorted(texts)) if self._key(t) not in self._cache]
        if todo:
            model = PostModel.load(self._folder, process.device, choose_dtype(process.device))
            for start in process.progress(range(0, len(todo), TEXTS_AT_ONCE), "Asking the teacher"):
                batch = todo[start : start + TEXTS_AT_ONCE]
                windows = model.read_texts(batch, [False] * len(batch))
                answers = model.predict([PostInput(found, None) for found in windows])
                self._cache.update(
                    (self._key(t), a.tobytes()) for t, a in zip(batch, answers, strict=True)
                )
        process.wait_for_all()

    def probabilities(self, text: str) -> np.ndarray:
        return np.frombuffer(self._cache[self._key(text)])

    def _key(self, text: str) -> bytes:
        return cache_key(self._digest, text)
