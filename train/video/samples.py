"""Entries as utterances, by the service's own path, with what frozen models gave cached."""

import hashlib
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch

from clips.reader import ClipReader, Observation, still_track, written_words
from feeds.limits import Limits
from feeds.media import MediaError
from models.abgru import Sequences
from models.utterances import Track, Utterance, Word
from models.video_model import MediaEncoders
from train.config import raise_faults
from train.feature_cache import FeatureCache, cache_key, fingerprint
from train.image_features import ImageFeatures
from train.processes import Process
from train.video.entries import Entry


class Sample(NamedTuple):
    data_set: str
    entry: int
    value: float
    utterance: Utterance
    sequences: Sequences | None = None  # from a feature file, in place of the utterance


class Sampler:
    def __init__(self, encoders: MediaEncoders, cache: FeatureCache, process: Process) -> None:
        self._cache, self._process = cache, process
        self._reader = ClipReader(encoders, Limits())
        self._images = ImageFeatures(encoders.image, cache, process)
        self._encoders = [(fingerprint(m), m.spec) for m in (encoders.speech, encoders.image)]

    def samples(self, name: str, entries: Sequence[Entry]) -> list[Sample]:
        clips = self._cache_clips([entry for entry in entries if entry.clip], name)
        images = self._images.cache({i: e.place for e in entries for i in e.images}, None)
        samples = []
        for at, entry in enumerate(entries):
            if entry.clip:
                observations = _from_bytes(self._cache[clips[entry]])
            else:
                keys = [images[image][0] for image in entry.images]
                seen = self._images.read(keys) if keys else None
                observations = [Observation(written_words(entry.text), None, still_track(seen))]
            utterances = [u for found in observations for u in found.utterances] or [Utterance([])]
            samples += [Sample(name, at, entry.value, utterance) for utterance in utterances]
        return samples

    def _cache_clips(self, entries: list[Entry], name: str) -> dict[Entry, bytes]:
        keys, faults = {entry: self._key(entry) for entry in entries}, []
        todo = [entry for entry in self._process.share(entries) if keys[entry] not in self._cache]
        for entry in self._process.progress(todo, f"Reading {name}"):
            assert entry.clip is not None
            with tempfile.TemporaryDirectory() as folder:
                try:
                    segments = self._reader.plan(entry.clip, Path(folder), 0, None, entry.text)
                except MediaError as error:
                    faults.append(f"{entry.place}: {error}")
                    continue
                observations = [self._reader.observe(segment) for segment in segments]
            self._cache.update([(keys[entry], _to_bytes(observations))])
        raise_faults(self._process.gather(faults))
        return keys

    def _key(self, entry: Entry) -> bytes:
        assert entry.clip is not None
        with entry.clip.open("rb") as file:
            return cache_key(
                self._encoders, entry.text, hashlib.file_digest(file, "sha256").digest()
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
