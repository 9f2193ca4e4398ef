"""From a file's bytes to a stream of UTF-8: unpacking and decoding."""

import codecs
import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from io import BufferedReader
from typing import Any, BinaryIO

import webencodings
import zstandard

from moodstream.feeds.files.entries import FileError

CHUNK_BYTES = 1 << 16
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UTF8 = (
    "it is not UTF-8. Name the file's encoding, such as --encoding windows-1252, "
    "or save it as UTF-8"
)
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip
_ZSTD_WINDOW_BYTES = 2**31  # as Reddit's dumps ask for
_ZSTD_STEP_BYTES = 1024  # which unpack to 32 MB at most


def _keep_undecoded(error: Any) -> tuple[str, int]:
    """As `surrogateescape`, for any encoding: whoever reads the line rejects it."""
    return "".join(chr(0xDC80 | byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(__name__, _keep_undecoded)


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = filter(None, chunks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(left))
        buffer[:size], self._left = left[:size], left[size:]
        return size


def stream_of(chunks: Iterator[bytes]) -> BufferedReader:
    return BufferedReader(_Joined(chunks), CHUNK_BYTES)


def chunks_of(file: io.BufferedIOBase, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    """Each as soon as it is there, since a pipe may pause."""
    return iter(lambda: file.read1(size), b"")


def unpacked(file: BufferedReader) -> BufferedReader:
    if (start := file.peek(4)).startswith(b"\x1f\x8b"):
        return stream_of(_gzip_chunks(file))
    return stream_of(_zstd_chunks(file)) if _ZSTD.match(start) else file


def seekable(file: BufferedReader) -> BinaryIO:
    if file.seekable():
        return file
    shutil.copyfileobj(file, copy := tempfile.TemporaryFile())  # noqa: SIM115
    copy.seek(0)
    return copy


def as_utf8(file: BufferedReader, encoding: str | None = None) -> BufferedReader:
    """A byte order mark wins over `encoding`. With neither, the file is taken for UTF-8."""
    try:
        "a".encode(name := encoding or "utf-8")
    except (LookupError, ValueError):
        raise FileError(f"--encoding {encoding} is unknown; try windows-1252") from None
    texts = _decoded(chunks_of(file), webencodings.Encoding(name, codecs.lookup(name)))
    stream = stream_of(text.encode(errors="surrogateescape") for text in texts)
    if b"\0" in stream.peek(4)[:4]:
        raise FileError(NOT_UTF8.replace("windows-1252", "utf-16-le"))
    return stream


def _decoded(chunks: Iterator[bytes], encoding: Any) -> Iterator[str]:
    try:
        yield from webencodings.iter_decode(chunks, encoding, __name__)[0]
    except UnicodeError as error:
        raise FileError(f"it cannot be read with --encoding {encoding.name}: {error}") from None


def _gzip_chunks(file: BufferedReader) -> Iterator[bytes]:
    try:
        yield from chunks_of(gzip.GzipFile(fileobj=file))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(f"the gzip file is damaged: {error}") from None


def _zstd_chunks(file: BufferedReader) -> Iterator[bytes]:
    # Not the library's stream reader, which ends without a word where a download was cut off.
    unpacker = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW_BYTES)
    frame = unpacker.decompressobj()
    try:
        for packed in chunks_of(file, _ZSTD_STEP_BYTES):
            while packed:
                frame = unpacker.decompressobj() if frame.eof else frame
                yield frame.decompress(packed)
                packed = frame.unused_data
    except zstandard.ZstdError as error:
        raise FileError(f"the zstd file is damaged: {error}") from None
    if not frame.eof:
        raise FileError("the zstd file is damaged: it is cut short")
