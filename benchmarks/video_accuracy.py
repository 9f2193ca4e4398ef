"""A video model's figures on the public data sets, through `moodstream score` and through Kafka."""

import asyncio
import json
import random
import tempfile
from itertools import cycle
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from faster_whisper import decode_audio
from sklearn.metrics import roc_auc_score

from benchmarks.deployment import Posts, round_trip, running_worker, score_sets
from benchmarks.synthetic_speech import RATE, speak, write_clip
from benchmarks.tables import print_findings
from moodstream.train.label_files import label_rows, mmsa_rows
from moodstream.train.post.metrics import calibration_error
from moodstream.train.report import with_intervals
from moodstream.train.video.metrics import classes_of, figures
from moodstream.train.video.stills import face_in_a_frame

SPOKEN_SENTENCES = 100
FACES = 300
LAST_DEV_ACTOR = 8
EQUAL_WORDS = "The parcel came on Tuesday"
Labelled = list[tuple[str, Path]]  # an emotion and its file


def over(clip: Path, text: str) -> dict[str, object]:
    return {"video": {"path": str(clip.resolve()), "transcript": text}}


def transcripts(folder: Path, split: str) -> tuple[list[str], np.ndarray]:
    rows = mmsa_rows(folder / "label.csv", [], needs_text=True)
    found = [(row["text"], value) for _, own, value, row in rows if own == split]
    return [text for text, _ in found], np.array([value for _, value in found])


def voices_of(folder: Path, test: bool) -> list[dict[str, str]]:
    """RAVDESS, which no training sees."""
    rows = (row for _, row in label_rows(folder / "label.csv", "path", "emotion", "actor"))
    return [row for row in rows if (int(row["actor"]) > LAST_DEV_ACTOR) == test]


def faces_of(folder: Path, split: str) -> Labelled:
    posts = map(json.loads, (folder / f"{split}.jsonl").read_bytes().splitlines())
    return [(post["emotion"], folder / post["images"][0]["path"]) for post in posts]


def face_clip(path: Path, face: Path, samples: np.ndarray) -> Path:
    write_clip(path, samples, [face_in_a_frame(face.read_bytes())])
    return path


def main(
    test: Annotated[bool, typer.Option(help="Use the test splits, once a choice is made.")] = False,
    video_model: str = "shipped",
    words_only: Annotated[bool, typer.Option(help="Measure just the transcripts.")] = False,
    data_dir: Path = Path("../shared/data"),
) -> None:
    split, rng, ravdess = "test" if test else "dev", random.Random(0), data_dir / "ravdess"
    (mosi, mosi_truth), (mosei, mosei_truth) = (
        transcripts(data_dir / name, split) for name in ("mosi", "mosei")
    )
    chosen = rng.sample(range(len(mosi)), SPOKEN_SENTENCES)
    voices, faces = voices_of(ravdess, test), faces_of(data_dir / "faces", split)
    acted = [row for row in voices if row["emotion"] in ("happy", "angry", "sad", "disgust")]
    moods = [pair for pair in faces if pair[0] in ("happy", "angry", "sad")][:FACES]
    with tempfile.TemporaryDirectory() as name:
        folder, quiet = Path(name), np.zeros(RATE // 2)
        write_clip(silence := folder / "silence.mp4", quiet)
        sets = {
            "MOSI": [over(silence, t) for t in mosi],
            "MOSEI": [over(silence, t) for t in mosei],
        }
        if not words_only:
            calm = (
                decode_audio(str(ravdess / r["path"]), RATE)
                for r in voices
                if r["emotion"] == "neutral"
            )
            blank = (file for emotion, file in faces if emotion == "neutral")
            strangers = [
                face_clip(folder / f"stranger-{at}.mp4", face, samples)
                for at, (face, samples) in enumerate(zip(blank, calm, strict=False))
            ]
            sets["MOSI, with neutral strangers"] = list(map(over, cycle(strangers), mosi))
            sets["voices"] = [over(ravdess / row["path"], row["text"]) for row in acted]
            sets["faces"] = [
                over(face_clip(folder / f"face-{at}.mp4", file, quiet), EQUAL_WORDS)
                for at, (_, file) in enumerate(moods)
            ]
        results = score_sets(sets, "--video-model", video_model)
        if not words_only:
            results["100 of MOSI"] = [results["MOSI"][at] for at in chosen]
            sentences = [mosi[at].capitalize() + "." for at in chosen]
            results["100 of MOSI, spoken, through Kafka"] = _spoken(sentences, folder, video_model)

    values = {name: np.array([r["intensity"] for r in found]) for name, found in results.items()}
    truths = {"MOSI": mosi_truth, "MOSEI": mosei_truth, "100": mosi_truth[chosen]}
    rows = {name: truths[key] for name in results if (key := name.split()[0].strip(",")) in truths}
    print_findings(
        split, {name: with_intervals(figures, t, values[name]) for name, t in rows.items()}
    )
    for name in ("MOSI", "MOSEI"):
        shares = np.array([list(result["probabilities"].values()) for result in results[name]])
        print(f"{name}: ECE {calibration_error(classes_of(truths[name]), shares):.3f}")
    if not words_only:
        heard, said = (np.array([row[key] for row in acted]) for key in ("emotion", "text"))
        areas = [
            roc_auc_score(heard[said == s] == "happy", values["voices"][said == s])
            for s in set(said)
        ]
        print(
            f"{len(acted)} voices, happy above angry, sad and disgusted: AUC {np.mean(areas):.3f}"
        )
        area = roc_auc_score([emotion == "happy" for emotion, _ in moods], values["faces"])
        print(f"{len(moods)} faces, smiling above angry and sad: AUC {area:.3f}")


def _spoken(sentences: list[str], folder: Path, video_model: str) -> Posts:
    for at, samples in enumerate(speak(sentences)):
        write_clip(folder / f"{at}.mp4", samples)
    posts: Posts = [{"id": str(at), "video": {"path": f"{at}.mp4"}} for at in range(len(sentences))]
    with running_worker(media_folder=folder, video_model=video_model) as (settings, _):
        return asyncio.run(round_trip(settings, posts))


if __name__ == "__main__":
    typer.run(main)
