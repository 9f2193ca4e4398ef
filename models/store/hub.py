"""The Hugging Face hub, asked only for what its cache on this machine lacks or holds damaged."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

from huggingface_hub import constants
from huggingface_hub.file_download import repo_folder_name

from moodstream.models.spec import BackboneSpec
from moodstream.models.store.errors import ModelError

T = TypeVar("T")


def from_hub(spec: BackboneSpec, load: Callable[..., T]) -> T:
    """`load` takes a name and the hub's keywords, as `from_pretrained` does."""
    _check_once(spec.name)
    # Each library has its own exceptions for a missing file and for a damaged one.
    with suppress(Exception):
        return load(spec.name, revision=spec.revision, local_files_only=True)
    remove_damaged(spec.name, small_files=True)
    try:
        return load(spec.name, revision=spec.revision)
    except MemoryError:
        raise
    except Exception as error:
        raise ModelError(f"the backbone {spec.name} cannot be loaded: {error}") from None


def remove_damaged(name: str, *, small_files: bool) -> None:
    """The cache names a file by its hash: SHA-256 for a large one, and Git's for a small one."""
    try:
        folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
    except ValueError:
        return  # it names a folder, not a repository
    for blob in folder.glob("blobs/*"):
        with suppress(OSError):  # the cache may be read-only, or another process quicker
            if len(blob.name) == 64:
                hashed = hashlib.sha256()
            elif len(blob.name) == 40 and small_files:
                hashed = hashlib.sha1(b"blob %d\0" % blob.stat().st_size)
            else:
                continue
            with blob.open("rb") as file:
                if hashlib.file_digest(file, hashed.copy).hexdigest() != blob.name:
                    blob.unlink()


@cache
def _check_once(name: str) -> None:
    """Damaged weights can load without complaint. A damaged config cannot."""
    remove_damaged(name, small_files=False)
