import os

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from tests.commands import moodstream, records
from tests.deployment import wait_for
from tests.pictures import SUNSHINE


def test_mended_records_go_back_once_and_keep_their_ids(deployment, tmp_path):
    def replay(*flags):
        done = moodstream("replay", *flags, env=os.environ | deployment.env)
        return done.returncode, done.stderr

    deployment.start_worker(media_folder=tmp_path)
    missing = {"images": [{"path": "late.png"}], "meta": "m" * 1000}
    sent = deployment.send([b"{broken", missing, {"text": "fine"}, missing | {"id": "own"}], 0)
    broken, place, fine, _ = (f"{r.topic}:0:{r.offset}" for r in sent)
    deployment.outputs_for([broken, place, fine, "own"])
    tailed = moodstream(
        "tail", "--errors", "--from-beginning", "--count=3", env=os.environ | deployment.env
    )
    assert {error["id"] for error in records(tailed)} == {broken, place, "own"}

    (tmp_path / "late.png").write_bytes(SUNSHINE)
    assert replay("--code=media_failed") == (0, "Replayed 2 records\n")
    results = deployment.read(lambda found: len(found) == 3, [deployment.settings.sentiment_topic])
    assert {r["id"]: r["meta"] for r in results} == {
        fine: None,
        place: "m" * 1000,
        "own": "m" * 1000,
    }
    assert replay("--code=media_failed") == (0, "Replayed 0 records\n")

    wait_for(lambda: deployment.committed().get(0) == 6)
    first = TopicPartition(sent[0].topic, 0)
    deployment.admin(lambda admin: admin.delete_records({first: RecordsToDelete(1)}))
    status, printed = replay()
    assert status == 1
    assert f"{broken} is no longer on" in printed
    assert "Replayed 2 records; 1 could not be" in printed
