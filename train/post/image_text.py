"""The words in labelled posts' pictures, read once and cached."""

import functools
import hashlib
from dataclasses import replace
from pathlib import Path

from moodstream.models.images.decoding import decode_image
from moodstream.models.images.image_text import PAGE_SIDE, OcrReader, joined_messages
from moodstream.train.examples import Example, image_bytes
from moodstream.train.feature_cache import FeatureCache, cache_key
from moodstream.train.processes import Process

_reader = functools.cache(OcrReader)


def with_image_text(
    examples: list[Example], cache: FeatureCache, process: Process
) -> list[Example]:
    """As one text, since a post's label need not hold for its caption alone."""
    images = list(dict.fromkeys(image for example in examples for image in example.images))
    if not images:
        return examples
    said = {image: _message(image, cache) for image in process.progress(images, "Reading images")}

    def completed(example: Example) -> Example:
        if not (words := joined_messages(said[image] for image in example.images)):
            return example
        view = example.back_translation and f"{example.back_translation}\n{words}"
        return replace(example, text=f"{example.text or ''}\n{words}", back_translation=view)

    return list(map(completed, examples))


def _message(image: Path | bytes, cache: FeatureCache) -> str:
    key = cache_key("image_text", hashlib.sha256(content := image_bytes(image)).digest())
    if key not in cache:
        frames = decode_image(content, PAGE_SIDE, square=False)
        cache.update([(key, _reader().message(frames).text.encode())])
    return cache[key].decode()
