"""`--records` and `--column`: where the posts and their fields are in nested data."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from moodstream.feeds.files.entries import Entry, FileError
from moodstream.feeds.limits import Limits
from moodstream.feeds.posts import PEER_FIELDS, Fields, Rejected, parse_object, to_json

_KEY = r'"([^"]*)"|([^.\[\]"]+)'
# With what jq and JSONPath put first, and the `[]` that JMESPath wants after an array's name.
_RECORDS = re.compile(r'(?:\$(?=[.\[]))?((?:\[\*?\]|\.|"[^"]*"|[^.\[\]"])*+)(\[\?.+)?')
_TEXT_FIELDS = ("text", "transcript", "back_translation", "created_at", "lang", *PEER_FIELDS)


class FieldNotFound(FileError):
    """No record has a field that the user named."""


class RecordPath:
    """Keys, which a stream can follow, and then perhaps a JMESPath filter."""

    def __init__(self, path: str) -> None:
        try:
            if (parts := _RECORDS.fullmatch(path.strip())) is None:
                raise JMESPathError
            self._filter = parts[2] and jmespath.compile(parts[2])
        except JMESPathError:
            raise FileError(
                "--records takes keys parted by dots, with a filter if you wish, such as "
                "data.items or \"messages[?type=='message']\""
            ) from None
        keys = re.findall(_KEY, parts[1].replace("[*]", "[]"))
        self.keys = [quoted or bare for quoted, bare in keys]

    def filtered(self, entries: Iterator[Entry], limits: Limits) -> Iterator[Entry]:
        if not self._filter:
            yield from entries
        for entry in entries:
            try:
                fields = None if entry.fault else parse_object(entry.record, limits)
                found = _search(self._filter, [fields]) if fields else None
            except Rejected as rejected:
                yield entry._replace(fault=rejected)
                continue
            if entry.fault:
                yield entry
            for item in found if isinstance(found, list) else ():
                yield Entry(
                    entry.number, to_json({"text": item} if isinstance(item, str) else item)
                )


class FieldPaths:
    """The user's name for each field: a key as it stands, or else a JMESPath expression."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen, self._expressions = chosen, {}
        for name in chosen.values():
            with suppress(JMESPathError):
                self._expressions[name] = jmespath.compile(name.removeprefix("$").lstrip("."))
        # A picture or a label may be absent throughout. The posts' text or id cannot be.
        self._unseen = {field for field in ("text", "id") if field in chosen}
        self._last: Fields = {}

    def fields_in(self, record: Fields) -> Fields:
        found, self._last = {}, record
        for field, name in self._chosen.items():
            if name in record or name not in self._expressions:
                found[field] = record.get(name)
            else:
                found[field] = _search(self._expressions[name], record)
            if name in record or found[field] is not None:
                self._unseen.discard(field)
        return found

    def check_all_were_found(self) -> None:
        if self._last and self._unseen:
            names = ", ".join(map(repr, list(self._last)[:20]))[:400]
            missing = self._chosen[max(self._unseen)]
            raise FieldNotFound(f"no record has the field {missing!r}. The last has {names}")


def with_texts(post: Fields) -> Fields:
    """A field that takes text may come as a number, or in pieces."""
    return post | {field: as_words(post[field]) for field in _TEXT_FIELDS if field in post}


def as_words(value: Any) -> Any:
    if isinstance(value, list):
        pieces: list[Any] = [
            p.get("text") if isinstance(p, dict) else p for p in value if p is not None
        ]
        if all(isinstance(piece, str) for piece in pieces):
            # Styled runs of one text, as in Telegram's export; or several texts.
            return ("" if any(isinstance(p, dict) for p in value) else "\n").join(pieces)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value) if isinstance(value, int | float | Decimal) else value


def _search(expression: Any, value: Any) -> Any:
    try:
        return expression.search(value)
    except (JMESPathError, TypeError, ValueError) as error:
        raise Rejected("invalid_field", f"the path {expression.expression!r}: {error}") from None
