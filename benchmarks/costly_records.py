"""How long an ordinary post waits behind the costliest legal records, and the memory they take."""

import asyncio
import base64
import io
import random
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import emoji
import typer
from PIL import Image

from benchmarks.deployment import (
    Posts,
    read_posts,
    resident_mb,
    round_trip,
    running_worker,
    serving,
)
from moodstream.feeds.limits import Limits
from moodstream.stream.local.launcher import LocalWorker
from moodstream.stream.settings import KafkaSettings

CHARS = Limits().max_text_chars
DOWNLOAD_BYTES = 5_000_000
PROBE_SECONDS = 0.5


def encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def inline(data: bytes) -> dict[str, str]:
    return {"data": base64.b64encode(data).decode()}


class _Pictures(BaseHTTPRequestHandler):
    """A different picture of DOWNLOAD_BYTES at each path."""

    def do_GET(self) -> None:
        colour = tuple(random.Random(self.path).randbytes(3))
        self.send_response(200)
        self.end_headers()
        body = encoded(Image.new("RGB", (64, 64), colour), "PNG").ljust(DOWNLOAD_BYTES, b"\0")
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def picture_server() -> AbstractContextManager[str]:
    return serving(_Pictures)


def prose_of(data_dir: Path) -> str:
    return " ".join(post["text"] for post in read_posts(data_dir / "tweets" / "train.jsonl"))


def cases(prose: str, url: str) -> Iterator[tuple[str, Posts]]:
    mixed = "".join(random.Random(0).choices(list(emoji.EMOJI_DATA), k=CHARS))[:CHARS]
    yield "100,000 mixed emoji", [{"text": mixed}]
    yield "100,000 combining marks", [{"text": "a" + "\u0301" * 49_990 + "\u0316" * 49_990}]
    yield "50,000 joined emoji", [{"text": "👨\u200d" * (CHARS // 2)}]
    yield "Ligatures that expand 18 times", [{"text": "\ufdfa" * CHARS}]
    texts = [prose[at * CHARS : (at + 1) * CHARS] for at in range(10)]
    yield "Ten posts of 100,000 characters", [{"text": text} for text in texts]
    huge = (Image.new("RGBA", (10_950, 10_950), (at, 0, 0, 200)) for at in range(4))
    yield "Four PNGs of 120 megapixels", [{"images": [inline(encoded(i, "PNG")) for i in huge]}]
    webp = encoded(Image.new("RGBA", (7740, 7740), (9, 0, 0, 200)), "WEBP", lossless=True, method=0)
    yield "A WebP of 60 megapixels", [{"images": [inline(webp)]}]
    links = [[{"url": f"{url}/{post}/{at}"} for at in range(20)] for post in range(16)]
    yield "Sixteen posts with 20 URLs of 5 MB", [{"images": images} for images in links]


async def measure(
    settings: KafkaSettings, worker: LocalWorker, name: str, costly: Posts
) -> tuple[float, float, float, float]:
    """The seconds that they take, the longest waits of a text and of a picture, and the peak MB."""
    sent, waits, peak = asyncio.Event(), {False: 0.0, True: 0.0}, 0.0
    posts = [post | {"id": f"{name} {at}"} for at, post in enumerate(costly)]
    scoring = asyncio.create_task(round_trip(settings, posts, sent=sent))

    async def probe(pictured: bool) -> None:
        await sent.wait()
        while True:
            own = f"{pictured} {time.time()}"
            picture = encoded(Image.effect_noise((256, 256), 60), "JPEG")
            post = {"id": own, "text": f"Order {own}", "images": [inline(picture)] * pictured}
            (result,) = await round_trip(settings, [post])
            waits[pictured] = max(waits[pictured], result["seconds"])
            if scoring.done():
                return
            await asyncio.sleep(PROBE_SECONDS)

    probing = asyncio.gather(probe(False), probe(True))
    while not probing.done():
        peak = max(peak, resident_mb(worker))
        await asyncio.sleep(0.05)
    await probing
    if faulty := [found for found in await scoring if found.get("warnings") != []]:
        raise RuntimeError(f"not scored whole: {faulty[0]}")
    return max(found["seconds"] for found in await scoring), waits[False], waits[True], peak


def main(data_dir: Path = Path("../shared/data")) -> None:
    print(
        "| Records | Seconds | Text behind them | A picture behind them | MB |\n"
        + "| --- " * 5
        + "|"
    )
    with (
        picture_server() as url,
        running_worker(terms="acme", allowed_networks="127.0.0.1/32") as (settings, worker),
    ):
        for name, posts in cases(prose_of(data_dir), url):
            seconds, text, picture, peak = asyncio.run(measure(settings, worker, name, posts))
            print(
                f"| {name} | {seconds:.1f} | {text:.1f} | {picture:.1f} | {peak:,.0f} |", flush=True
            )


if __name__ == "__main__":
    typer.run(main)
