"""The augmented view of a post: back-translated text, and RandAugment on its images."""

from collections.abc import Sequence

import torch
from PIL import Image
from torchvision.transforms import v2
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from moodstream.models.backbones.pretrained import pretrained
from moodstream.models.spec import BackboneSpec
from moodstream.train.feature_cache import FeatureCache, cache_key
from moodstream.train.post.config import Augmentation, BackTranslation, Translator
from moodstream.train.processes import Process

TRANSLATION_BATCH = 32
TRANSLATION_TOKENS = 256


def rand_augment(frames: list[Image.Image], settings: Augmentation, seed: int) -> list[Image.Image]:
    transform = v2.RandAugment(settings.operations, settings.magnitude)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return [transform(frame) for frame in frames]


def back_translate(
    texts: Sequence[str], settings: BackTranslation, cache: FeatureCache, process: Process
) -> list[str]:
    pivot = _translate(texts, settings.there, cache, process)
    return _translate(pivot, settings.back, cache, process)


def _translate(
    texts: Sequence[str], translator: Translator, cache: FeatureCache, process: Process
) -> list[str]:
    keys = {text: cache_key(translator.model, translator.prefix, text) for text in texts}
    todo = [text for text in process.share(sorted(keys, key=len)) if keys[text] not in cache]
    if todo:
        spec = BackboneSpec(name=translator.model)
        tokenizer = pretrained(AutoTokenizer, spec)
        model = pretrained(AutoModelForSeq2SeqLM, spec).to(process.device)
        for start in process.progress(range(0, len(todo), TRANSLATION_BATCH), "Translating"):
            batch = todo[start : start + TRANSLATION_BATCH]
            prompts = [translator.prefix + text.encode(errors="ignore").decode() for text in batch]
            inputs = tokenizer(
                prompts,
                padding=True,
                truncation=True,
                max_length=TRANSLATION_TOKENS,
                return_tensors="pt",
            ).to(process.device)
            ids = model.generate(
                **inputs, max_new_tokens=2 * inputs.input_ids.shape[1], do_sample=False
            )
            found = tokenizer.batch_decode(ids, skip_special_tokens=True)
            cache.update((keys[text], out.encode()) for text, out in zip(batch, found, strict=True))
    process.wait_for_all()
    return [cache[keys[text]].decode() for text in texts]
