"""The program that converts a Whisper of transformers for CTranslate2."""

from pathlib import Path
from typing import Any

import transformers
from ctranslate2.converters import TransformersConverter
from huggingface_hub import snapshot_download

from moodstream.models.runtime.builds import run_as_program
from moodstream.models.spec import BackboneSpec
from moodstream.models.store.hub import from_hub

_FILES = ["*.json", "*.txt", "model*.safetensors"]


def export(target: Path, spec: str) -> None:
    def convert(name: str, **how: Any) -> None:
        folder = (
            name if Path(name).is_dir() else snapshot_download(name, allow_patterns=_FILES, **how)
        )
        converter = TransformersConverter(
            folder, copy_files=["tokenizer.json", "preprocessor_config.json"]
        )
        converter.convert(str(target), quantization="int8", force=True)

    transformers.logging.disable_progress_bar()
    from_hub(BackboneSpec.model_validate_json(spec), convert)


if __name__ == "__main__":
    run_as_program(export)
