"""The labelled things in each kind of data set, read and checked before any model loads."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from moodstream.models.video.abgru import Sequences
from moodstream.train.config import TrainingError, raise_faults
from moodstream.train.label_files import SPLIT_OF_MODE, label_rows, mmsa_rows
from moodstream.train.post.datasets import read_labelled
from moodstream.train.sampling import at_most
from moodstream.train.video.config import VideoConfig, VideoData
from moodstream.train.video.feature_files import read_feature_file


@dataclass(frozen=True)
class Item:
    place: str
    value: float
    text: str | None = None
    clip: Path | None = None
    images: tuple[Path | bytes, ...] = ()
    sequences: Sequences | None = field(default=None, repr=False)


Found = Iterator[tuple[str, Item]]  # each with its split


def load_items(config: VideoConfig) -> dict[str, dict[str, list[Item]]]:
    faults: list[str] = []
    data = {}
    for name, spec in config.data.items():
        splits = defaultdict(list)
        try:
            for split, item in _READERS[spec.kind](spec, faults):
                if item.clip is not None and not item.clip.is_file():
                    faults.append(f"{item.place}: {item.clip} is missing")
                elif split != "test" or config.score_test:
                    splits[split].append(item)
        except OSError as error:
            raise TrainingError(f"{error.filename}: {error.strerror}") from None
        if not splits["train"]:
            faults.append(f"the data set {name!r} has nothing in its train split")
        data[name] = {
            split: at_most(spec.limit, found, random.Random(0)) for split, found in splits.items()
        }
    if not any("dev" in splits for splits in data.values()):
        faults.append("no data set has a dev split (`mode` valid)")
    raise_faults(faults)
    return data


def _label_file(spec: VideoData) -> Path:
    return spec.path if spec.path.suffix.lower() in (".csv", ".tsv") else spec.path / "label.csv"


def _mmsa_rows(spec: VideoData, faults: list[str]) -> Found:
    file, with_media = _label_file(spec), spec.kind == "clips"
    for place, split, value, row in mmsa_rows(file, faults, needs_text=not with_media):
        clip = file.parent / (row["path"] or f"Raw/{row['video_id']}/{row['clip_id']}.mp4")
        yield split, Item(place, value, row["text"] or None, clip if with_media else None)


def _held_out(spec: VideoData, key: str, otherwise: str = "train") -> str:
    return "test" if key in spec.test else "dev" if key in spec.dev else otherwise


def _voices(spec: VideoData, _: list[str]) -> Found:
    """Acted emotions, split by actor or as the file says. One without a value is left out."""
    file = _label_file(spec)
    for place, row in label_rows(file, "path", "emotion", "text", "actor"):
        if (value := spec.values.get(row["emotion"].lower())) is not None:
            split = _held_out(spec, row["actor"], row["split"] or "train")
            yield split, Item(place, value, row["text"], file.parent / row["path"])


def _neutral_clips(spec: VideoData, _: list[str]) -> Found:
    for clip in sorted(spec.path.iterdir()):
        yield _held_out(spec, clip.stem), Item(str(clip), 0, clip=clip)


def _posts(spec: VideoData, faults: list[str]) -> Found:
    for split in ("train", "dev"):
        for post in read_labelled(spec.path / f"{split}.jsonl", faults):
            if (value := spec.values.get(str(post.label).lower())) is None:
                faults.append(f"{post.place}: `values` lacks the label {post.label!r}")
            elif spec.lends:
                yield split, Item(post.place, value, images=post.images)
            else:
                yield split, Item(post.place, value, post.text)


def _features(spec: VideoData, _: list[str]) -> Found:
    for split, examples in read_feature_file(spec.path).items():
        for at, (value, sequences) in enumerate(examples):
            yield (
                SPLIT_OF_MODE[split],
                Item(f"{spec.path}:{split}[{at}]", value, sequences=sequences),
            )


_READERS = {
    "features": _features,
    "clips": _mmsa_rows,
    "transcripts": _mmsa_rows,
    "voices": _voices,
    "posts": _posts,
    "faces": _posts,
    "pictures": _posts,
    "neutral_clips": _neutral_clips,
}
