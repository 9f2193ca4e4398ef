"""A table's rows as posts."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from moodstream.feeds.events import USERS_OWN_FIELDS, Reader, native_reader, to_events
from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.files.paths import FieldPaths, with_texts
from moodstream.feeds.files.tables import TableRow, column_key
from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.native import app_store, reddit
from moodstream.feeds.posts import ORIGIN_FIELDS, PEER_FIELDS, Fields, Post, Rejected, to_json
from moodstream.feeds.tags import TAG_FIELDS, TAG_HEADS
from moodstream.feeds.values import as_text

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
        "review_text",
        "review_body",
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
    "about": (),
    "author": ("username", "user_name", "screen_name", "author_name", "reviewer"),
    "source": ("platform", "network"),
    "url": ("link", "permalink", "post_url", "tweet_url", "review_link"),
    "reach": ("followers", "followers_count", "follower_count", "user_followers"),
    **dict.fromkeys((*TAG_FIELDS, *PEER_FIELDS), ()),
}
_ALSO_IN_META = ("label", *TAG_FIELDS, *ORIGIN_FIELDS)
# A `title` is the writer's own beside a rating or a review. Elsewhere it may be a video's.
_RATINGS = {"rating", "stars", "star_rating", "review_rating"}
_TITLES = ("review_title", "review_headline", "title", "headline")
_SEVERAL = re.compile(r"\s*\[(.+,.+)\]\s*")
_CONTENT = ("text", "images", "video")
_OPTIONS = FeedOptions()
# What a spreadsheet leaves of a long id.
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_COUNT = re.compile(r"(\d{1,15}|\d{1,3}(?:[,.'\s]\d{3}){1,4})(?:[.,]0{1,2})?")
_BETWEEN_TARGETS = re.compile(r" ?[|\n] ?")
_LABELLED_TARGET = re.compile(r"(.+)[:=] ?(negative|neutral|positive)", re.IGNORECASE)
_BETWEEN_IMAGES = re.compile(r"\s*[|\n]\s*|[,;\s]+(?=https?://)")


class Columns:
    """Which of a table's columns holds which field of a post."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        """`chosen` gives the header of a field, where the user has named one."""
        if unknown := sorted(chosen.keys() - HEADERS.keys()):
            raise FileError(f"{unknown[0]!r} is not one of the fields {', '.join(HEADERS)}")
        self._chosen = {field: column_key(header) for field, header in chosen.items()}
        self._leading: list[str] | None = [] if "text" in chosen else None
        if several := _SEVERAL.fullmatch(chosen.get("text", "")):
            *self._leading, self._chosen["text"] = (
                column_key(name.strip(' "')) for name in several[1].split(",")
            )
        usual = "a column `text`, `image` or `video` (name yours with --column text=HEADER)"
        self.wanted = " and ".join([*map(repr, chosen.values()), usual])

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

    def leading(self, header: list[str]) -> list[int]:
        """The columns whose words come before the text's: those chosen, or a review's title."""
        keys, names = [*map(column_key, header)], self._leading
        if names is None:
            rated = "review" in keys or not _RATINGS.isdisjoint(keys)
            names = [n for n in _TITLES if n in keys and (rated or n.startswith("review"))][:1]
        return [keys.index(name) for name in names if name in keys]

    def _matches(self, field: str, keys: list[str]) -> list[int]:
        if field == "text" and not {*(self._leading or ())} <= {*keys}:
            return []
        taken = set(self._chosen.values())
        ranked = (
            [{self._chosen[field]}]
            if field in self._chosen
            else [{field} - taken, {*HEADERS[field]} - taken]
        )
        found = ([at for at, key in enumerate(keys) if key in names] for names in ranked)
        return next(filter(None, found), [])

    def merit(self, keys: list[str]) -> float:
        telling = HEADERS.keys() - ({*ORIGIN_FIELDS} - self._chosen.keys())  # everyday words
        present = {field for field in telling if self._matches(field, keys)}
        if "text" not in self._chosen and _feed_of(keys) is reddit.read:
            present.add("text")
        if not (present >= self._chosen.keys() and present.intersection(_CONTENT)):
            return 0
        # A title such as "Review" loses to a header with a field's own name.
        return len(present) + len(present.intersection(keys)) / 100


class RowReader:
    def __init__(
        self, header: list[str], chosen: Mapping[str, str], *, first: list[Any] | None = None
    ) -> None:
        """Cells are text, unless the `first` row is given.

        Then they hold any of JSON's types, and a chosen name may be a path into them.
        """
        self._header, self._typed, self.names = header, first is not None, _distinct(header)
        self._keys = header if self._typed else [*map(column_key, header)]
        self._places = (columns := Columns(chosen)).places(header)
        self._leading = columns.leading(header) if "text" in self._places else []
        self._ratings = {at for at, name in enumerate(header) if column_key(name) in _RATINGS}
        nested = {field: name for field, name in chosen.items() if field not in self._places}
        self.paths, fields = FieldPaths(nested), {*self._places, *nested}
        # A feed's own records, if the user chose nothing that they hold. Only Reddit's are flat.
        feed = _feed_of(self._keys) or native_reader(dict(zip(header, first or (), strict=False)))
        passed_on = (*USERS_OWN_FIELDS, *("id", "created_at") * (feed is reddit.read))
        overruled = chosen.keys() - passed_on or fields & {"images", "video"}
        self._native = bool(feed and (self._typed or feed is reddit.read) and not overruled)
        self.has_content = self._native or not fields.isdisjoint(_CONTENT)
        self.has_ids = self._native or "id" in fields

    def entries(
        self, rows: Iterable[TableRow], convert: Callable[[Any], Any] | None = None
    ) -> Iterator[Entry]:
        """`convert` makes a cell of a value, where the file has types of its own."""
        for number, values, fault in rows:
            cells = [*map(convert, values)] if convert else values
            texts = map(as_text, cells) if self._typed else cells
            shown = {
                n: c for n, c, h in zip(self.names, texts, self._header, strict=True) if h or c
            }
            pairs = zip(self.names, values, strict=True) if convert else ()
            given = {name: value for name, value in pairs if name in shown}
            post = Rejected("invalid_field", fault) if fault else self.post(cells)
            if isinstance(post, Rejected):
                line = ",".join(shown.values()).encode(errors="surrogateescape")
                yield Entry(number, line, post, shown, given or None)
            else:
                yield Entry(number, to_json(post), None, shown, given or None)
        self.paths.check_all_were_found()

    def post(self, cells: list[Any]) -> Fields | Rejected:
        given = {
            at: c
            for at, c in enumerate(cells)
            if (c.strip() if isinstance(c, str) else c is not None)
        }
        post = {field: given[at] for field, at in self._places.items() if at in given}
        if leading := [as_text(given[at]).strip() for at in self._leading if at in given]:
            post["text"] = "\n".join([*leading, as_text(post.get("text", "")).strip()])
        try:
            post |= self.paths.fields_in(dict(zip(self.names, cells, strict=True)))
        except Rejected as rejected:
            return rejected
        post = {field: c.strip() if isinstance(c, str) else c for field, c in post.items()}
        post["id"] = _exact_id(post.get("id"))
        post = {field: cell for field, cell in post.items() if cell is not None}
        used = {at for f, at in self._places.items() if f in post and f not in _ALSO_IN_META}
        # Bytes, such as a picture's, would fill `meta`.
        meta: Any = {
            self.names[at]: cell
            for at, cell in given.items()
            if at not in used and not isinstance(cell, bytes)
        }
        if self._typed and [*meta] == ["meta"]:
            meta = meta["meta"]
        post = from_cells(post) | ({} if meta == {} else {"meta": meta})
        if not self._native and post.keys().isdisjoint(_CONTENT) and self._ratings & given.keys():
            return app_store.ONLY_STARS
        if not self._native:
            return ("subreddit" in self._keys and reddit.removal(post.get("text"))) or post
        record = dict(zip(self._keys, cells, strict=True)) | {"id": None}
        feeds_own = ("text", *ORIGIN_FIELDS[1:])
        record |= {field: cell for field, cell in post.items() if field not in feeds_own}
        # A frame that was read from CSV has text where the feed has objects.
        flattened = any(isinstance(event, Rejected) for event in to_events(record, _OPTIONS, Post))
        return post if flattened and "text" in post else record


def _feed_of(keys: list[str]) -> Reader | None:
    return native_reader(dict.fromkeys(keys, "a cell"))


def _exact_id(value: Any) -> Any:
    """None for one that was rounded. Many posts would share it, and replace each other."""
    if isinstance(value, float):  # a gap turns a frame's column of whole numbers into floats
        return int(value) if value.is_integer() and abs(value) < 2**53 else None
    return None if isinstance(value, str) and _ROUNDED_ID.fullmatch(value) else value


def from_cells(post: Fields) -> Fields:
    """Where lists and media are given as plain text."""
    post = with_texts(post)
    if isinstance(images := post.get("images"), str):
        images = _BETWEEN_IMAGES.split(images)
    if isinstance(images, list):
        post["images"] = [_medium(i) if isinstance(i, str) else i for i in images if i]
    if isinstance(video := post.get("video"), str):
        post["video"] = _medium(video) | {"transcript": post.pop("transcript", None)}
    if isinstance(targets := post.get("targets"), str):
        post["targets"] = [_target(name) for name in _BETWEEN_TARGETS.split(targets) if name]
    if isinstance(about := post.get("about"), str) and "|" in about:
        post["about"] = _BETWEEN_TARGETS.split(about)
    if type(author := post.get("author")) is int:
        post["author"] = str(author)
    if count := _COUNT.fullmatch(str(post.get("reach"))):
        post["reach"] = int(re.sub(r"\D", "", count[1]))
    for tag in TAG_HEADS.values():
        if not tag.is_flag and isinstance(classes := post.get(tag.field), str):
            post[tag.field] = re.findall(r"[^\s|,;]+", classes)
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
