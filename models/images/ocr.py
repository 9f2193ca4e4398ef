"""The PP-OCR models in rapidocr's wheel, on one thread for each call."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from rapidocr import RapidOCR
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_rec import TextRecInput, TextRecognizer
from rapidocr.utils.process_img import get_rotate_crop_image

# No space is as wide as this, in heights of its line.
WIDEST_SPACE = 1.5


class Recognised(NamedTuple):
    text: str
    confidence: float
    # The share of the line that gave no letters. It skips those it lacks, and stays sure.
    skipped: float = 0


class Ocr:
    """Not `RapidOCR`'s own call, which keeps state and reads every line that it finds."""

    def __init__(self) -> None:
        config = RapidOCR(
            params={
                "Global.log_level": "critical",
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                "Det.limit_type": "max",
                "Det.limit_side_len": 2**16,  # the caller chooses the size
                "Rec.rec_img_shape": [3, 48, 48],  # the least width that a line is padded to
            }
        ).cfg
        for name, part in (("det", config.Det), ("rec", config.Rec)):
            part.engine_cfg, part.font_path = config.EngineConfig.onnxruntime, None
            # Named, so that the library never tries a download.
            part.model_path = Path(config.Global.model_root_dir, f"PP-OCRv6_{name}_small.onnx")
        self._detect, self._recognise = TextDetector(config.Det), TextRecognizer(config.Rec)

    def find(self, pixels: np.ndarray) -> list[np.ndarray]:
        """pixels: in BGR. Returns each line's corners, clockwise from the top left."""
        boxes = self._detect(pixels).boxes
        return [] if boxes is None else list(boxes)

    def cut_out(self, pixels: np.ndarray, box: np.ndarray) -> Image.Image:
        return Image.fromarray(get_rotate_crop_image(pixels, box)[:, :, ::-1])

    def read(self, pixels: np.ndarray, box: np.ndarray) -> Recognised:
        line = get_rotate_crop_image(pixels, box)
        read = self._recognise(TextRecInput(line, return_word_box=True))
        found: Any = read.word_results[0]
        letters = np.array([at for word in found.word_cols for at in word]) / (
            found.line_txt_len or 1
        )
        gaps = np.diff([0, *letters, 1])
        skipped = gaps[gaps * line.shape[1] > WIDEST_SPACE * line.shape[0]].sum()
        return Recognised("".join(read.txts or ()).strip(), read.scores[0], float(skipped))
