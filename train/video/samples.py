"""Items as utterances, by the service's own path, with what frozen models gave cached."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch

from moodstream.feeds.limits import Limits
from moodstream.feeds.media import MediaError
from moodstream.models.video.abgru import Sequences
from moodstream.models.video.clips.reader import ClipReader, Observation, still_track, written_words
from moodstream.models.video.encoders.in_torch import TorchEncoders
from moodstream.models.video.utterances import Track, Utterance, Word
from moodstream.train.config import raise_faults
from moodstream.train.feature_cache import FeatureCache, cache_key, fingerprint
from moodstream.train.processes import Process
from moodstream.train.video.items import Item
from moodstream.train.video.stills import LabelledStills


class Sample(NamedTuple):
    data_set: str
    item: int
    value: float
    utterance: Utterance
    sequences: Sequences | None = None  # from a feature file, in place of the utterance
    cue: float | None = None  # how far voice and picture move the words' `value`


class Sampler:
    def __init__(
        self, encoders: TorchEncoders, stills: LabelledStills, cache: FeatureCache, process: Process
    ) -> None:
        self._stills, self._cache, self._process = stills, cache, process
        self._reader = ClipReader(encoders, Limits())
        self._encoders = [*map(fingerprint, (encoders.voice, encoders.image))]
        self._encoders.append(encoders.spec.model_dump_json(exclude={"text"}))

    def samples(self, name: str, kind: str, items: Sequence[Item]) -> list[Sample]:
        clips = self._cache_clips([item for item in items if item.clip], name)
        samples = []
        for at, (item, seen) in enumerate(self._stills.seen(items, kind)):
            if item.clip:
                observations = _from_bytes(self._cache[clips[item]])
            else:
                observations = [Observation(written_words(item.text), None, still_track(seen))]
            utterances = [u for found in observations for u in found.utterances] or [Utterance([])]
            samples += [Sample(name, at, item.value, utterance) for utterance in utterances]
        return samples

    def _cache_clips(self, items: list[Item], name: str) -> dict[Item, bytes]:
        keys, faults = {item: self._key(item) for item in items}, []
        todo = [item for item in self._process.share(items) if keys[item] not in self._cache]
        for item in self._process.progress(todo, f"Reading {name}"):
            assert item.clip is not None
            with tempfile.TemporaryDirectory() as folder:
                try:
                    segments = self._reader.plan(item.clip, Path(folder), 0, None, item.text)
                except MediaError as error:
                    faults.append(f"{item.place}: {error}")
                    continue
                observations = [self._reader.observe(segment) for segment in segments]
            self._cache.update([(keys[item], _to_bytes(observations))])
        raise_faults(self._process.gather(faults))
        return keys

    def _key(self, item: Item) -> bytes:
        assert item.clip is not None
        with item.clip.open("rb") as file:
            return cache_key(
                self._encoders, item.text, hashlib.file_digest(file, "sha256").digest()
            )


def _to_bytes(observations: list[Observation]) -> bytes:
    words = json.dumps([found.words for found in observations]).encode()
    tensors = {"words": torch.frombuffer(bytearray(words), dtype=torch.uint8)}
    for at, found in enumerate(observations):
        for name, track in (("audio", found.audio), ("vision", found.vision)):
            if track:
                tensors[f"{at}.{name}.times"] = torch.from_numpy(track.times)
                tensors[f"{at}.{name}"] = track.values
    return safetensors.torch.save(tensors)


def _from_bytes(data: bytes) -> list[Observation]:
    tensors = safetensors.torch.load(data)

    def track(key: str) -> Track | None:
        return Track(tensors[f"{key}.times"].numpy(), tensors[key]) if key in tensors else None

    return [
        Observation([Word(*word) for word in words], track(f"{at}.audio"), track(f"{at}.vision"))
        for at, words in enumerate(json.loads(tensors["words"].numpy().tobytes()))
    ]
