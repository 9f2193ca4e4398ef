"""What finding terms in a tweet costs, as their number grows."""

import random
import time
from pathlib import Path

import typer

from benchmarks.deployment import read_posts
from moodstream.feeds.terms import MOST_TERMS, Terms


def main(data_dir: Path = Path("../shared/data")) -> None:
    texts = [post["text"] for post in read_posts(data_dir / "tweets" / "dev.jsonl")]
    others = (post["text"] for post in read_posts(data_dir / "tweets" / "test.jsonl"))
    names = sorted({w for text in others for w in text.split() if w.istitle() and w.isalpha()})
    names = random.Random(0).sample([name for name in names if len(name) > 3], MOST_TERMS)
    print("| Terms | Found in a tweet | µs of CPU a tweet |\n| --- | --- | --- |")
    for count in (1, 10, 100, MOST_TERMS):
        terms = Terms(",".join(names[:count]))
        found = sum(len(terms.found_in(text)) for text in texts)  # and compiles their patterns
        started = time.process_time()
        for text in texts:
            terms.found_in(text)
        cost = (time.process_time() - started) / len(texts) * 1e6
        print(f"| {count:,} | {found / len(texts):.2f} | {cost:.0f} |")


if __name__ == "__main__":
    typer.run(main)
