"""Choosing how to run a video model's encoders."""

import logging
from pathlib import Path

from moodstream.models.runtime.builds import NotExportable, find_build
from moodstream.models.runtime.choice import takes_a_build
from moodstream.models.runtime.device import choose_device, choose_dtype
from moodstream.models.spec import Precision
from moodstream.models.store.errors import ModelError
from moodstream.models.store.text_changes import changes_digest, changes_folder
from moodstream.models.video.encoders.base import Encoders
from moodstream.models.video.encoders.in_onnx import OnnxEncoders
from moodstream.models.video.spec import VideoSpec

log = logging.getLogger(__name__)


def load_encoders(folder: Path, spec: VideoSpec, device: str, precision: Precision) -> Encoders:
    if (parts := spec.architecture.encoders) is None:
        raise ModelError(f"{folder} was trained on feature files and cannot read clips")
    changes = changes_folder(folder, spec)
    if takes_a_build(device, precision):
        try:
            # Without AB-GRU's own weights, so a tuned model shares its parent's build.
            identity = parts.model_dump(), changes_digest(changes)
            build = find_build("moodstream.models.video.encoders.export", identity, str(folder))
            return OnnxEncoders(parts, build)
        except NotExportable as error:
            log.warning("Running the video model in PyTorch, since its export failed (%s)", error)
    # Here, because transformers takes memory and seconds that a build need not pay.
    from moodstream.models.video.encoders.in_torch import TorchEncoders

    chosen = choose_device(device)
    encoders = TorchEncoders(parts, choose_dtype(chosen, precision), changes)
    encoders.text.cast_products(encoders.dtype)
    return encoders.requires_grad_(False).eval().to(chosen)
