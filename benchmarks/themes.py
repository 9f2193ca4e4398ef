"""Themes and categories against true topics, and the themes of real feeds' complaints."""

import random
from collections import Counter, defaultdict
from datetime import UTC
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.deployment import read_posts
from benchmarks.feeds import CHOSEN_ON, HELD_OUT, scored_file, stored
from moodstream.analysis.categories import Categories
from moodstream.analysis.themes import NO_THEME, Said, Themes
from moodstream.feeds.terms import Terms
from moodstream.models.embedding.embedder import Embedder
from moodstream.records.trends import Example
from moodstream.report.building import Builder
from moodstream.store.filters import Filter
from moodstream.store.terms import listed_terms
from moodstream.store.themes import SAMPLE

TOPICS, POSTS_EACH = 10, 60


def on_topics(file: Path, embed: Embedder, test: bool, samples: int) -> None:
    """A category is its topic's name and two posts, which are then left out."""
    by_topic: dict[str, list[str]] = defaultdict(list)
    for post in read_posts(file):
        by_topic[post["topic"]].append(post["text"])
    topics, figures = sorted(by_topic)[test::2], []
    by_topic = {
        t: random.Random(0).sample(by_topic[t], min(len(by_topic[t]), POSTS_EACH + 2))
        for t in topics
    }
    vectors = {topic: embed(texts[2:]) for topic, texts in by_topic.items()}
    for seed in range(samples):
        chosen = random.Random(seed).sample(topics, TOPICS)
        truth = np.concatenate(
            [np.full(len(vectors[topic]), at) for at, topic in enumerate(chosen)]
        )
        points = np.concatenate([vectors[topic] for topic in chosen])
        said = [
            Said(Example("", text, 0, 1), True) for topic in chosen for text in by_topic[topic][2:]
        ]
        places = (themes := Themes(said, points, [], Terms(""), embed)).of(points)
        covered = places != NO_THEME
        pure = sum(max(Counter(truth[places == at]).values()) for at in {*places[covered]})
        filed = Categories([[t.replace("_", " "), *by_topic[t][:2]] for t in chosen], embed).of(
            points
        )
        right = truth[:, None] == np.arange(TOPICS)
        f1 = 2 * (filed & right).sum(0) / (filed.sum(0) + right.sum(0))
        figures.append((covered.mean(), pure / covered.sum(), f1.mean()))
        print(" | ".join(themes.names))
    cover, purity, f1 = np.mean(figures, axis=0)
    print(f"Cover {cover:.1%}, purity {purity:.1%}, categories' macro F1 {100 * f1:.1f}")


def on_feed(name: str, file: Path, embed: Embedder) -> None:
    with stored(file) as store:
        with store.reading() as connection:
            terms = listed_terms(connection)
        builder = Builder(store, Filter(), terms, UTC, None)
        complaints = builder.totals(name).terms[0].labels["negative"]
        themes = builder.themes(next(iter(terms)), "negative", embed, SAMPLE)
    covered = sum(theme.posts for theme in themes) / complaints
    print(f"\n{name}: {covered:.0%} of {complaints:,} complaints")
    for theme in themes:
        example = theme.examples[0].text[:110] if theme.examples else ""
        print(f"  {theme.posts:6,} {theme.phrase}: {example}")


def main(
    test: Annotated[bool, typer.Option(help="Use the held-out topics and feeds.")] = False,
    samples: int = 5,
    data_dir: Path = Path("../shared/data"),
) -> None:
    embed = Embedder()
    if samples:
        on_topics(data_dir / "topics" / "banking77.jsonl.gz", embed, test, samples)
    for name in HELD_OUT if test else CHOSEN_ON:
        on_feed(name, scored_file(data_dir / "feeds" / f"{name}.jsonl.gz"), embed)


if __name__ == "__main__":
    typer.run(main)
