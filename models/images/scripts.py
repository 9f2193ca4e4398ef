"""Lines in the scripts that PP-OCR's recogniser lacks, read by Tesseract where it is installed."""

import csv
import functools
import logging
import os
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from PIL import Image
from scipy import ndimage

log = logging.getLogger(__name__)

# By the name of its model, which is also Unicode's. The others know Latin letters by themselves.
SCRIPTS = {"Cyrillic": "+eng", "Arabic": "", "Hangul": "", "Devanagari": "", "Greek": "+eng"}
# A line in another script gets about 0.3, and one that is read right about 0.9.
LEAST_CONFIDENCE = 0.7
BEYOND_DOUBT = 0.9
LINE_HEIGHT = 48
WHITE, OUTLINE = 200, 64
MOST_SECONDS = 30

_DIRECTION_MARKS = dict.fromkeys([0x200E, 0x200F])


class _Read(NamedTuple):
    confidence: float = 0
    text: str = ""


def read_lines(lines: Sequence[Image.Image]) -> list[str] | None:
    """Each line's text, empty where it stays unread; None if the first two fit no script."""
    try:
        if script := _script_of(lines[:2]):
            return [read.text for read in _read(lines, script)]
    except subprocess.SubprocessError as error:
        log.warning("Words in a picture stay unread: %s", error)
    return None


def _script_of(lines: Sequence[Image.Image]) -> str | None:
    """Tesseract's own choice among models, word by word, takes Cyrillic for Latin letters."""
    confidences: dict[str | None, float] = {None: 0}
    for script in _installed():
        own = [read.confidence for read in _read(lines, script) if _is_in(script, read.text)]
        if max(own, default=0) >= BEYOND_DOUBT:
            return script
        confidences[script] = sum(own)
    return max(confidences, key=confidences.__getitem__)


@functools.cache
def _installed() -> dict[str, str]:
    try:
        listed = _tesseract("--list-langs").split()
    except FileNotFoundError:
        return {}
    # Some systems keep them in a folder: `script/Greek`.
    names = {Path(name).name: name for name in listed}
    return {script: names[script] + more for script, more in SCRIPTS.items() if script in names}


def _is_in(script: str, text: str) -> bool:
    return 3 * len(regex.findall(rf"\p{{{script}}}", text)) > sum(map(str.isalpha, text))


def _read(lines: Sequence[Image.Image], script: str) -> list[_Read]:
    owners, pages = zip(
        *((at, page) for at, line in enumerate(lines) for page in _renderings(line)), strict=True
    )
    with tempfile.TemporaryDirectory(prefix="moodstream-") as folder:
        file = Path(folder, "lines.tif")
        pages[0].save(file, save_all=True, append_images=pages[1:])
        # Without this, Korean gets a space after most syllables. With it, Arabic loses some.
        spaces = f"preserve_interword_spaces={int(script == 'Hangul')}"
        options = ("-l", _installed()[script], "--psm", "7", "-c", spaces, "txt", "tsv")
        _tesseract(file, file.with_suffix(""), *options)
        texts = file.with_suffix(".txt").read_text("utf-8").split("\f")
        confidences = _confidences(file.with_suffix(".tsv").read_text("utf-8"))
    best = [_Read()] * len(lines)
    for page, confidence in confidences.items():
        if confidence >= LEAST_CONFIDENCE:
            text = " ".join(texts[page].translate(_DIRECTION_MARKS).split())
            best[owners[page]] = max(best[owners[page]], _Read(confidence, text))
    return best


def _renderings(line: Image.Image) -> Iterator[Image.Image]:
    """In grey, and over a photo the white letters alone, which it cannot tell from the rest."""
    size = round(line.width * LINE_HEIGHT / line.height), LINE_HEIGHT
    scaled = line.resize(size, Image.Resampling.LANCZOS)
    yield (grey := scaled.convert("L"))
    if 4 * max(grey.histogram()) < grey.width * grey.height:
        tones = np.asarray(scaled).min(2)
        # What is light in the photo reaches the edge. A shadow or an outline parts the letters.
        for dark in (WHITE, OUTLINE):
            patches, _ = ndimage.label(tones > dark)
            outside = np.isin(patches, [0, *patches[0], *patches[-1]]) | (tones <= WHITE)
            yield Image.fromarray(outside).convert("L")


def _confidences(table: str) -> dict[int, float]:
    """Of each page that has words: the mean over their letters."""
    letters = defaultdict[int, list[float]](list)
    for row in csv.DictReader(table.split("\n"), delimiter="\t", quoting=csv.QUOTE_NONE):
        letters[int(row["page_num"]) - 1] += [float(row["conf"]) / 100] * len(row["text"].strip())
    return {page: float(np.mean(found)) for page, found in letters.items() if found}


def _tesseract(*arguments: str | Path) -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its caller has one core
        capture_output=True,
        check=True,
        text=True,
        timeout=MOST_SECONDS,
    ).stdout
