"""The program that builds the sentence encoder for a CPU."""

from pathlib import Path

import torch
from torch.nn import functional

from moodstream.models.backbones.pretrained import TextBackbone
from moodstream.models.embedding.embedder import ENCODER
from moodstream.models.runtime import probes
from moodstream.models.runtime.builds import run_as_program
from moodstream.models.runtime.built_text import TOKENIZER_FILE, open_text
from moodstream.models.runtime.ctranslate2_export import convert
from moodstream.models.runtime.overflow import weight_steps
from moodstream.models.runtime.tracing import exporting

LEAST_COSINE = 0.98


def export(target: Path) -> None:
    text = TextBackbone(ENCODER).requires_grad_(False).eval()
    with exporting():
        text.reader.save(target / TOKENIZER_FILE)
        rows = [found[0] for found in text.reader.windows(probes.TEXTS)]
        expected = text.read(rows, longest := max(map(len, rows)))[:, 0]
        convert(text.encoder, target, weight_steps())
        found = torch.from_numpy(open_text(target)(rows, longest))[:, 0]
        if functional.cosine_similarity(found, expected).mean() < LEAST_COSINE:
            raise ArithmeticError("the exported model gives other results")


if __name__ == "__main__":
    run_as_program(export)
