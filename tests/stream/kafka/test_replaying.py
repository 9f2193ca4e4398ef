import json
import os

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from tests.commands import moodstream, records
from tests.deployment import wait_for
from tests.native import at_uri, jetstream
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


def test_a_post_that_was_since_edited_or_deleted_is_not_replayed(running):
    missing, gone = {"images": [{"path": "late.png"}]}, at_uri("gone")
    ids = ["edited", gone, "twice", "kept"]
    running.send([missing | {"id": post_id} for post_id in ids], 0)
    running.outputs_for(ids)
    running.send([{"id": "edited", "text": "Fine"}, jetstream(operation="delete", rkey="gone")], 1)
    running.send([missing | {"id": "twice", "meta": "later"}], 0)
    running.read(lambda found: len(found) == 6)
    done = moodstream("replay", env=os.environ | running.env)
    assert done.stderr.splitlines() == [
        "Passed over 3 records that were since edited or deleted",
        "Replayed 2 records",
    ]
    sent = running.read_records(lambda found: len(found) == 9, [running.settings.posts_topic])
    again = [json.loads(record.value) for record in sent if record.headers]
    assert {(post["id"], post.get("meta")) for post in again} == {
        ("kept", None),
        ("twice", "later"),
    }
