"""Mastodon statuses, alone or in the events of its streaming API."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any

from msgspec import Struct, convert

from moodstream.feeds.limits import FeedOptions
from moodstream.feeds.posts import Deleted, Fields, Rejected, parse_object

MARKUP_PER_CHARACTER = 5
# These are text. The parser would search again and again for the end of a `<` that opens no tag,
# and would fail on a reference with thousands of digits.
_STRAY_MARK = re.compile(r"<(?!/?[a-zA-Z][^<>]*>)|&(?=#\d{9})")
_BREAKS = {"p", "br", "li", "blockquote", "pre", "div", "h1", "h2", "h3", "h4", "h5", "h6"}


class _Attachment(Struct):
    type: str
    url: str | None = None
    remote_url: str | None = None


class _Account(Struct):
    acct: str | None = None
    followers_count: Any = None


class _Status(Struct):
    uri: str
    url: Any = None
    content: str | None = None
    spoiler_text: str | None = None
    created_at: str | None = None
    language: str | None = None
    account: _Account | None = None
    media_attachments: list[_Attachment] | None = None
    reblog: "_Status | None" = None


def is_event(fields: Fields) -> bool:
    streamed = isinstance(fields.get("event"), str) and ("payload" in fields or "stream" in fields)
    return streamed or ("uri" in fields and "content" in fields)


def status_of(fields: Fields, options: FeedOptions) -> Fields | None:
    if "event" not in fields:
        return fields
    if fields["event"] not in ("update", "status.update"):
        return None
    if isinstance(payload := fields.get("payload"), dict):
        return payload
    return parse_object(convert(payload, str).encode(errors="surrogatepass"), options)


def read(fields: Fields, options: FeedOptions) -> Iterator[Fields | Deleted]:
    # A delete names only the server's local id. `ingest` adds the `uri` if it saw the status.
    if fields.get("event") == "delete" and fields.get("uri"):
        yield Deleted(id=convert(fields["uri"], str))
    if (found := status_of(fields, options)) is None:
        return
    status = convert(found, _Status)
    shown = status.reblog or status
    media = [(m.type, url) for m in shown.media_attachments or () if (url := m.url or m.remote_url)]
    if len(shown.content or "") > (limit := MARKUP_PER_CHARACTER * options.max_text_chars):
        message = f"`content` is over the limit of {limit:,} characters"
        raise Rejected("limit_exceeded", message)
    meta = {"feed": "mastodon", "author": status.account and status.account.acct}
    yield {
        "id": status.uri,
        "text": "\n".join(filter(None, (shown.spoiler_text, plain_text(shown.content or "")))),
        "images": [{"url": url} for kind, url in media if kind == "image"],
        "video": next(
            ({"url": u} for kind, u in media if kind in ("video", "gifv", "audio")), None
        ),
        "created_at": status.created_at,
        "lang": shown.language,
        "meta": meta | ({"repost_of": shown.uri} if status.reblog else {}),
        "author": meta["author"],
        "source": "mastodon",
        "url": status.url or status.uri,
        "reach": status.account and status.account.followers_count,
    }


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # The "RE: link" that stands in for a quoted status is not the author's words.
        if "quote-inline" in (dict(attrs).get("class") or "") or tag in ("script", "style"):
            self._hidden_by = self._hidden_by or tag
        self.parts += "\n" * (tag in _BREAKS)

    def handle_endtag(self, tag: str) -> None:
        self._hidden_by = None if tag == self._hidden_by else self._hidden_by
        self.parts += "\n" * (tag in _BREAKS)

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data)


def plain_text(markup: str) -> str:
    collector = _TextCollector()
    collector.feed(_STRAY_MARK.sub(lambda mark: html.escape(mark[0]), markup))
    collector.close()
    return "".join(collector.parts).strip()
