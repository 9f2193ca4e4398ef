import base64
import os

import pytest

from moodstream.feeds.media import MediaError, read_inline, read_path

DATA = bytes(range(256))


@pytest.mark.parametrize(
    "text",
    [
        base64.b64encode(DATA).decode(),
        base64.encodebytes(DATA).decode(),
        base64.urlsafe_b64encode(DATA).decode().rstrip("="),
        "data:image/png;base64," + base64.b64encode(DATA).decode(),
    ],
    ids=["plain", "wrapped", "url-safe", "data-url"],
)
def test_every_common_form_of_base64_is_read(text):
    assert read_inline(text, limit=256) == DATA


@pytest.mark.parametrize(
    ("text", "cause"), [("not base64!", "base64"), ("é", "base64"), ("A" * 400, "limit")]
)
def test_bad_inline_data_names_its_cause(text, cause):
    with pytest.raises(MediaError, match=cause):
        read_inline(text, limit=256)


def test_a_confined_path_cannot_leave_its_folder(tmp_path):
    folder, secret = tmp_path / "media", tmp_path / "media-secret"
    folder.mkdir()
    secret.write_bytes(b"secret")
    (folder / "a.png").write_bytes(DATA)
    (folder / "link").symlink_to(secret)
    assert read_path("a.png", folder, 256, confined=True) == DATA
    assert read_path("../media-secret", folder, 256, confined=False) == b"secret"
    for path in ("../media-secret", str(secret), "link"):
        with pytest.raises(MediaError, match="outside"):
            read_path(path, folder, 256, confined=True)


@pytest.mark.parametrize(
    "path",
    ["missing", "pipe", ".", "large", "a\0b", "x" * 5000, "\ud83d"],
    ids=lambda path: ascii(path[:9]),
)
def test_what_is_not_a_readable_file_is_a_media_error(tmp_path, path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "large").write_bytes(DATA * 2)
    with pytest.raises(MediaError):
        read_path(path, tmp_path, 256, confined=True)
