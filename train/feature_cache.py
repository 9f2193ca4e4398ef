"""A store on disk for what frozen models computed, shared by runs and processes."""

import fcntl
import hashlib
import sqlite3
from collections.abc import Iterable
from pathlib import Path

import torch
from torch import Tensor, nn

from moodstream.models.store.folder import PREPROCESSING_VERSION


class FeatureCache:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path, timeout=600)
        # If two switch a new file to WAL at once, one fails without waiting for the timeout.
        with path.with_name(f"{path.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Large pages and a memory map, because one value can be 200 KB.
            self._db.executescript(
                "PRAGMA page_size=32768; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "PRAGMA mmap_size=2000000000;"
                "CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)"
            )

    def __contains__(self, key: bytes) -> bool:
        return bool(self._db.execute("SELECT 1 FROM features WHERE key=?", (key,)).fetchone())

    def __getitem__(self, key: bytes) -> bytes:
        return self._db.execute("SELECT value FROM features WHERE key=?", (key,)).fetchone()[0]

    def update(self, pairs: Iterable[tuple[bytes, bytes]]) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", pairs)

    def tensor(self, key: bytes, *shape: int) -> Tensor:
        return torch.frombuffer(bytearray(self[key]), dtype=torch.float16).view(shape).float()

    def close(self) -> None:
        self._db.close()


def as_bytes(features: Tensor) -> bytes:
    return features.half().cpu().numpy().tobytes()


def cache_key(*parts: object) -> bytes:
    return hashlib.sha256(ascii((PREPROCESSING_VERSION, *parts)).encode()).digest()


def fingerprint(backbone: nn.Module) -> str:
    """A digest of the weights, so that a tuned backbone never reads its ancestor's features."""
    hashed = hashlib.sha256()
    for value in backbone.state_dict().values():
        hashed.update(value.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hashed.hexdigest()
