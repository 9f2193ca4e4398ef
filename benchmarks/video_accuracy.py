"""A video model's figures on the public data sets, through `moodstream score` and through Kafka."""

import asyncio
import random
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from sklearn.metrics import roc_auc_score

from benchmarks.deployment import Posts, round_trip, running_worker, score_sets
from benchmarks.synthetic_speech import RATE, speak, write_clip
from benchmarks.tables import print_findings
from moodstream.train.config_files import load_config
from moodstream.train.label_files import label_rows
from moodstream.train.post.metrics import calibration_error
from moodstream.train.report import with_intervals
from moodstream.train.video.config import VideoConfig
from moodstream.train.video.items import Item, load_items
from moodstream.train.video.metrics import classes_of, figures

SPOKEN_SENTENCES = 100


def over(clip: Path | None, texts: list[str]) -> Posts:
    assert clip is not None
    return [{"video": {"path": str(clip.resolve()), "transcript": text}} for text in texts]


def texts_of(entries: list[Item]) -> list[str]:
    return [entry.text or "" for entry in entries]


def main(
    test: Annotated[bool, typer.Option(help="Use the test splits, once a choice is made.")] = False,
    video_model: str = "shipped",
    words_only: Annotated[bool, typer.Option(help="Measure just the transcripts.")] = False,
    data_dir: Path = Path("../shared/data"),
) -> None:
    # The shipped model's config says which actors and faces it never saw.
    config = load_config(
        "default-video", [f"data_dir={data_dir}", f"score_test={test}", "data.mosei.limit=null"]
    )
    assert isinstance(config, VideoConfig)
    split = "test" if test else "dev"
    data = {name: splits.get(split, []) for name, splits in load_items(config).items()}
    mosi = texts_of(data["mosi"])
    chosen = random.Random(0).sample(range(len(mosi)), SPOKEN_SENTENCES)
    actors = getattr(config.data["voices"], split)
    voices = [
        row
        for _, row in label_rows(data_dir / "ravdess" / "label.csv", "path", "emotion")
        if row["actor"] in actors and row["emotion"] in ("happy", "angry", "sad", "disgust")
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_clip(silence := Path(folder, "silence.mp4"), np.zeros(RATE // 10))
        sets = {"MOSI": over(silence, mosi), "MOSEI": over(silence, texts_of(data["mosei"]))}
        if not words_only:
            sets["MOSI, as written sentences"] = over(silence, [f"{t.capitalize()}!" for t in mosi])
            sets["MOSI, over a neutral face and voice"] = over(data["faces"][0].clip, mosi)
            sets["voices"] = [
                over(data_dir / "ravdess" / r["path"], [r["text"]])[0] for r in voices
            ]
        results = score_sets(sets, "--video-model", video_model)
        if not words_only:
            results["100 of MOSI"] = [results["MOSI"][at] for at in chosen]
            sentences = [mosi[at].capitalize() + "." for at in chosen]
            results["100 of MOSI, spoken, through Kafka"] = _spoken(
                sentences, Path(folder), video_model
            )

    values = {name: np.array([r["intensity"] for r in found]) for name, found in results.items()}
    truths = {name: np.array([e.value for e in data[name.lower()]]) for name in ("MOSI", "MOSEI")}
    truths["100"] = truths["MOSI"][chosen]
    rows = {name: truths[name.split()[0].strip(",")] for name in results if name != "voices"}
    print_findings(
        split, {name: with_intervals(figures, t, values[name]) for name, t in rows.items()}
    )
    for name in ("MOSI", "MOSEI"):
        shares = np.array([list(result["probabilities"].values()) for result in results[name]])
        print(f"{name}: ECE {calibration_error(classes_of(truths[name]), shares):.3f}")
    if not words_only:
        happy, said = (np.array([row[key] for row in voices]) for key in ("emotion", "text"))
        areas = [
            roc_auc_score(happy[said == s] == "happy", values["voices"][said == s])
            for s in set(said)
        ]
        print(
            f"Happy above angry, sad and disgusted, {len(voices)} clips: AUC {np.mean(areas):.3f}"
        )


def _spoken(sentences: list[str], folder: Path, video_model: str) -> Posts:
    for at, samples in enumerate(speak(sentences)):
        write_clip(folder / f"{at}.mp4", samples)
    posts: Posts = [{"id": str(at), "video": {"path": f"{at}.mp4"}} for at in range(len(sentences))]
    with running_worker(media_folder=folder, video_model=video_model) as (settings, _):
        return asyncio.run(round_trip(settings, posts))


if __name__ == "__main__":
    typer.run(main)
