"""Turning a line of a user's file into a record that a worker elsewhere can score."""

import base64
import io
import uuid
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple

from moodstream.feeds.events import id_of, native_reader, to_events
from moodstream.feeds.limits import FeedOptions, Limits
from moodstream.feeds.media import MediaError, open_path, read_inline
from moodstream.feeds.posts import Post, Rejected, parse_object, to_json, to_post
from moodstream.models.images.decoding import ImageError, decode_image, decoding_pixels

# Well above what any image backbone reads, and 20 of them fit a record.
REDUCED_SIDES = (672, 448, 224)


class Packed(NamedTuple):
    id: str
    value: bytes
    warnings: list[str]
    posts: int = 1  # a feed's page holds several


def pack_post(
    line: bytes,
    folder: Path,
    limits: FeedOptions,
    media_folder: Path | None = None,
    media_from: Sequence[Path] = (),
) -> Packed | None:
    """Give the post an id and inline its local media. Unknown fields stay.

    The file may be a stranger's, so only pictures and clips are sent, and only from its own folder
    and those named.

    A feed's own record goes as it is, and one that holds no post or delete gives None.
    """
    fields = parse_object(line, limits)
    if native_reader(fields):
        if not (events := to_events(fields, limits, Post)):
            return None
        if len(events) == 1 and isinstance(events[0], Rejected):
            raise events[0]
        return Packed(id_of(events[0]) or uuid.uuid4().hex, line, [], len(events))
    post = to_post(fields, limits, Post)
    post_id = post.id or uuid.uuid4().hex
    if post.id is None:
        fields["id"] = post_id
    images, warnings = {}, []
    allowed = [folder, *media_from, *filter(None, [media_folder])]
    for at, medium in enumerate(post.images or ()):
        try:
            if medium.path is not None:
                with _open(medium.path, allowed, limits.max_image_bytes) as file:
                    decoding_pixels(data := file.read(), limits.max_image_pixels)
                images[at] = data
                fields["images"][at] = _inline(images[at])
            elif medium.data is not None:
                images[at] = read_inline(medium.data, limits.max_image_bytes)
        except (MediaError, ImageError) as error:
            # It goes as it is: the worker may have it in its media folder, and else says so.
            warnings.append(f"`images[{at}]`: {error}")
    if post.video and post.video.path is not None:
        try:
            way = _pack_video(post.video.path, allowed, limits, media_folder)
            fields["video"] = {k: v for k, v in fields["video"].items() if k != "path"} | way
        except MediaError as error:
            warnings.append(f"`video`: {error}")
    value = to_json(fields)
    for side in REDUCED_SIDES:
        for at in sorted(images, key=lambda at: -len(images[at])):
            if len(value) > limits.max_record_bytes:
                fields["images"][at] = _inline(_reduce(images[at], side, limits))
                value = to_json(fields)
    if len(value) > limits.max_record_bytes:
        raise Rejected(
            "limit_exceeded",
            f"the record has {len(value):,} bytes, over the limit of {limits.max_record_bytes:,}; "
            "give large media by `url`",
        )
    return Packed(post_id, value, warnings)


def _open(path: str, allowed: Sequence[Path], limit: int) -> BufferedReader:
    """`path` is relative to the first folder. No link or `..` may lead out of them all."""
    file = open_path(path, allowed[0], limit, confined=False)
    if not any(Path(file.name).is_relative_to(folder.resolve()) for folder in allowed):
        file.close()
        raise MediaError(
            f"{path[:200]!r} is outside the folder of the posts, and was not sent; "
            "name its folder with --media-from"
        )
    return file


def _pack_video(
    path: str, allowed: Sequence[Path], limits: Limits, media_folder: Path | None
) -> dict[str, Any]:
    from moodstream.models.video.clips.decoding import check_is_clip  # FFmpeg is slow to load

    with _open(path, allowed, limits.max_video_bytes) as file:
        found = Path(file.name)
        if media_folder and found.is_relative_to(media_folder.resolve()):
            return {"path": str(found.relative_to(media_folder.resolve()))}
        check_is_clip(found)
        if found.stat().st_size * 4 / 3 > limits.max_record_bytes:
            raise Rejected(
                "limit_exceeded",
                f"`video` does not fit a record of {limits.max_record_bytes:,} bytes; give it by "
                "`url`, or keep it in the workers' media folder and name that with --media-folder",
            )
        return _inline(file.read())


def _inline(data: bytes) -> dict[str, Any]:
    return {"data": base64.b64encode(data).decode()}


def _reduce(data: bytes, side: int, limits: Limits) -> bytes:
    """Re-encode just what a model would see: the same frames, as a square."""
    try:
        first, *others = decode_image(data, side, limits.max_image_pixels)
    except ImageError:
        return data
    reduced = io.BytesIO()
    first.save(reduced, "WEBP", quality=92, method=0, save_all=bool(others), append_images=others)
    return min(reduced.getvalue(), data, key=len)
