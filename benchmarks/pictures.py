"""What a picture does to a post's verdict, through `moodstream score`."""

import base64
import random
import zlib
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image
from sklearn.metrics import roc_auc_score

from benchmarks import drawn
from benchmarks.deployment import Posts, labelled_posts, read_posts, score_sets

# OASIS's valence runs from 1 to 7.
EVERYDAY = (3.75, 5.25)
CLEARLY_UNPLEASANT, CLEARLY_PLEASANT = 3, 5.5
CLEAR_COMPLAINT = -0.7
TEXTS_PER_PHOTO = 4


def is_held_out(photo: dict[str, Any]) -> bool:
    """Half of the themes. No choice may see them."""
    return zlib.crc32(photo["theme"].encode()) % 2 == 1


def with_photos(texts: Posts, photos: Posts, rng: random.Random) -> Posts:
    return [
        photo | {"text": post["text"]}
        for photo in photos
        for post in rng.sample(texts, TEXTS_PER_PHOTO)
    ]


def drawn_sets(tweets: Posts, photos: Posts, rng: random.Random) -> dict[str, Posts]:
    def photo() -> Image.Image:
        return Image.open(rng.choice(photos)["images"][0]["path"])

    sets: dict[str, Posts] = {"light screenshots": [], "dark screenshots": [], "captions": []}
    for tweet in tweets:
        text = tweet["text"]
        images = [drawn.screenshot(text, theme, rng) for theme in ("light", "dark")]
        images.append(drawn.captioned(text, photo(), rng))
        for posts, image in zip(sets.values(), images, strict=True):
            data = base64.b64encode(drawn.as_jpeg(image)).decode()
            posts.append({"images": [{"data": data}], "label": tweet["label"]})
    return sets | {
        f'{name}, with "@acme this"': [post | {"text": "@acme this"} for post in posts]
        for name, posts in sets.items()
    }


def main(
    test: Annotated[
        bool, typer.Option(help="Add the held-out photos, once a choice is made.")
    ] = False,
    drawings: Annotated[int, typer.Option(help="Tweets to draw in each way.")] = 150,
    post_model: str = "shipped",
    data_dir: Path = Path("../shared/data"),
) -> None:
    rng, flags = random.Random(int(test)), ("--post-model", post_model)
    photos = read_posts(data_dir / "photos" / "dev.jsonl")
    photos = [photo for photo in photos if test or not is_held_out(photo)]
    everyday = [photo for photo in photos if EVERYDAY[0] <= photo["valence"] <= EVERYDAY[1]]
    pleasant = [photo for photo in photos if photo["valence"] >= CLEARLY_PLEASANT]
    tweets = rng.sample(read_posts(data_dir / "tweets" / "dev.jsonl"), 1000)
    real = labelled_posts("test" if test else "dev", data_dir).values()
    customers = [{"text": p["text"]} for posts in real for p in posts if p["label"] == "neutral"]
    texts = {"tweets": tweets, "customers": rng.sample(customers, min(len(customers), 500))}
    tweets, customers = (
        [verdict | {"text": post["text"]} for post, verdict in zip(texts[name], found, strict=True)]
        for name, found in score_sets(texts, *flags).items()
    )

    sets = {
        "neutral": with_photos([t for t in tweets if t["label"] == "neutral"], everyday, rng),
        "customer": with_photos([t for t in customers if t["label"] == "neutral"], everyday, rng),
        "negative": with_photos([t for t in tweets if t["score"] < CLEAR_COMPLAINT], pleasant, rng),
        "alone": pleasant + [photo for photo in photos if photo["valence"] <= CLEARLY_UNPLEASANT],
    }
    shown = drawn_sets(tweets[:drawings], everyday, rng) if drawings else {}
    results = score_sets(sets | shown, *flags)

    for title in ["Photos", *["Held-out photos"] * test]:
        chosen = {
            name: [
                (post, result)
                for post, result in zip(posts, results[name], strict=True)
                if title == "Photos" or is_held_out(post)
            ]
            for name, posts in sets.items()
        }
        print(f"{title}:")
        for name, label, kind in (
            ("neutral", "neutral", "tweet with an everyday"),
            ("customer", "neutral", "customer's post with an everyday"),
            ("negative", "negative", "tweet with a pleasant"),
        ):
            kept = [result["label"] == label for _, result in chosen[name]]
            print(f"  a {label} {kind} photo stays so: {np.mean(kept):.1%} of {len(kept)}")
        truth = [photo["valence"] >= CLEARLY_PLEASANT for photo, _ in chosen["alone"]]
        auc = roc_auc_score(truth, [result["score"] for _, result in chosen["alone"]])
        print(f"  pleasant above unpleasant, alone: AUC {auc:.3f} of {len(truth)}")
    for name, posts in shown.items():
        kept = [p["label"] == r["label"] for p, r in zip(posts, results[name], strict=True)]
        print(f"{name} keep the tweet's label: {np.mean(kept):.1%} of {len(kept)}")


if __name__ == "__main__":
    typer.run(main)
