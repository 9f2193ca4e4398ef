import asyncio

import pytest

from moodstream.stream.errors import StartupError
from moodstream.stream.ingest.cursor import Cursor


def test_the_saved_cursor_never_passes_an_event_that_kafka_lacks(tmp_path):
    async def run():
        cursor, (first, second) = Cursor(tmp_path / "c"), (asyncio.Future(), asyncio.Future())
        for at, sending in enumerate([None, first, second, None, None], start=1):
            cursor.note(at, sending)
        for arrived, expected in ((second, 1), (first, 5)):
            arrived.set_result(None)
            cursor.save()
            assert Cursor(tmp_path / "c").latest == expected

    asyncio.run(run())


def test_another_file_is_not_taken_for_a_cursor(tmp_path):
    (tmp_path / "c").write_text("my notes")
    with pytest.raises(StartupError, match="not a cursor file"):
        Cursor(tmp_path / "c")
