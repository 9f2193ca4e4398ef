"""A table's rows as posts."""

import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.files.tables import Table, column_key
from moodstream.feeds.posts import Fields, Rejected, to_json

# Each field's usual headers. Its own name wins; between two others, the user must choose.
HEADERS = {
    "text": (
        "full_text",
        "tweet",
        "tweet_text",
        "post",
        "content",
        "body",
        "message",
        "comment",
        "review",
    ),
    "id": ("post_id", "tweet_id"),
    "images": ("image", "image_url", "image_path"),
    "video": ("video_url", "video_path"),
    "transcript": (),
    "created_at": (),
    "lang": ("language",),
    "label": ("sentiment",),
    "back_translation": (),
    "targets": (),
    "emotions": (),
    "sarcastic": (),
}
LABEL_FIELDS = ("label", "emotions", "sarcastic")  # scoring passes these on in `meta`
_CONTENT = ("text", "images", "video")
# What a spreadsheet leaves of a long id. Many posts would share it, and replace each other.
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_BETWEEN_TARGETS = re.compile(r" ?[|\n] ?")
_LABELLED_TARGET = re.compile(r"(.+)[:=] ?(negative|neutral|positive)", re.IGNORECASE)
_BETWEEN_IMAGES = re.compile(r"\s*[|\n]\s*|[,;\s]+(?=https?://)")


class Columns:
    """Which of a table's columns holds which field of a post."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        """`chosen` gives the header of a field, where the user has named one."""
        self._chosen = {field: column_key(header) for field, header in chosen.items()}

    def places(self, header: list[str]) -> dict[str, int]:
        keys, places = list(map(column_key, header)), {}
        for field in HEADERS:
            found = self._matches(field, keys)
            if len(found) > 1 and field in (*_CONTENT, *self._chosen):
                names = " or ".join(repr(header[at]) for at in found)
                raise FileError(
                    f"the {field} could be {names}; choose with --column {field}=HEADER"
                )
            if len(found) == 1:
                places[field] = found[0]
        return places

    def _matches(self, field: str, keys: list[str]) -> list[int]:
        taken = set(self._chosen.values())
        ranked = (
            [{self._chosen[field]}]
            if field in self._chosen
            else [{field} - taken, {*HEADERS[field]} - taken]
        )
        found = ([at for at, key in enumerate(keys) if key in names] for names in ranked)
        return next(filter(None, found), [])

    def merit(self, keys: list[str]) -> float:
        present = {field for field in HEADERS if self._matches(field, keys)}
        if not (present >= self._chosen.keys() and present.intersection(_CONTENT)):
            return 0
        # A title such as "Review" loses to a header with a field's own name.
        return len(present) + len(present.intersection(keys)) / 100


class PostTable:
    def __init__(self, file: BinaryIO, chosen: Mapping[str, str]) -> None:
        columns, named = Columns(chosen), " and ".join(map(repr, chosen.values()))
        usual = "a column `text`, `image` or `video` (name yours with --column text=HEADER)"
        self._table = Table(file, columns.merit, f"{named} and {usual}" if named else usual)
        self.delimiter, self._columns = self._table.delimiter, columns.places(self._table.header)

    def __iter__(self) -> Iterator[Entry]:
        names = _distinct(self._table.header)
        for number, cells, fault in self._table:
            shown = {
                n: c for n, c, h in zip(names, cells, self._table.header, strict=True) if h or c
            }
            if fault:
                line = ",".join(cells).encode(errors="surrogateescape")
                yield Entry(number, line, Rejected("invalid_field", fault), shown)
            else:
                yield Entry(number, to_json(self._post(names, cells)), None, shown)

    def _post(self, names: list[str], cells: list[str]) -> Fields:
        post: Fields = {f: cell for f, at in self._columns.items() if (cell := cells[at].strip())}
        if _ROUNDED_ID.fullmatch(post.get("id", "")):
            del post["id"]
        used = {
            at for field, at in self._columns.items() if field in post and field not in LABEL_FIELDS
        }
        others = {names[at]: c for at, c in enumerate(cells) if at not in used and c.strip()}
        return from_cells(post) | ({"meta": others} if others else {})


def from_cells(post: Fields) -> Fields:
    """Where lists and media are given as plain text."""
    if isinstance(images := post.get("images"), str):
        post["images"] = [_medium(place) for place in _BETWEEN_IMAGES.split(images) if place]
    if isinstance(video := post.get("video"), str):
        post["video"] = _medium(video) | {"transcript": post.pop("transcript", None)}
    if isinstance(targets := post.get("targets"), str):
        post["targets"] = [_target(name) for name in _BETWEEN_TARGETS.split(targets) if name]
    if isinstance(emotions := post.get("emotions"), str):
        post["emotions"] = re.findall(r"[^\s|,;]+", emotions)
    return post


def _target(cell: str) -> Fields:
    labelled = _LABELLED_TARGET.fullmatch(cell)
    return {"term": labelled[1].strip(), "label": labelled[2]} if labelled else {"term": cell}


def _medium(place: str) -> Fields:
    way = "url" if "://" in place else "data" if place.startswith("data:") else "path"
    return {way: place}


def _distinct(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for at, name in enumerate(header, start=1):
        names[name if name and name not in names else f"{name or 'column'} ({at})"] = None
    return list(names)
