import asyncio

import pytest

from moodstream.errors import StartupError
from moodstream.stream.ingest.cursor import Cursor
from moodstream.stream.ingest.jetstream import JetstreamPlace


def test_the_saved_cursor_never_passes_an_event_that_kafka_lacks(cursor_file):
    async def run():
        cursor = Cursor(cursor_file, JetstreamPlace)
        first, second = asyncio.Future(), asyncio.Future()
        for at, sending in enumerate([None, first, second, None, None], start=1):
            cursor.note(JetstreamPlace(at), sending)
        for arrived, expected in ((second, 1), (first, 5)):
            arrived.set_result(None)
            cursor.save()
            assert Cursor(cursor_file, JetstreamPlace).latest == JetstreamPlace(expected)

    asyncio.run(run())


@pytest.mark.parametrize(
    "content",
    [b"my notes", b"\xff", b'{"server": "s", "after_id": 1}', b'{"cursor": 1, "version": 3}'],
)
def test_another_file_is_not_taken_for_a_cursor(cursor_file, content):
    cursor_file.write_bytes(content)
    with pytest.raises(StartupError, match="not a cursor file"):
        Cursor(cursor_file, JetstreamPlace)
