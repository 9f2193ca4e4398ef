"""Each recipient gets an alert once, and one that fails holds back no other."""

import threading
import time
from datetime import UTC, datetime
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from apprise.plugins.custom_json import NotifyJSON

from moodstream.feeds.posts import to_json
from moodstream.records.trends import Alert, Example
from moodstream.stream.trends.endpoint import Endpoint
from moodstream.stream.trends.notifier import GIVE_UP_SECONDS, _Delivery
from tests.deployment import metric, wait_for


def alert(term="acme", **more):
    start, figures = datetime.now(UTC), {"mean_score": -0.8, "usual_score": 0, "usual_posts": 9}
    return Alert(
        term=term, start=start, end=start, posts=30, direction="negative", **figures, **more
    )


@pytest.fixture
def mail_server():
    """Refuses the addresses in `refused`, and lists those that it has mail for."""

    class Handler(StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                reply = b"250 ok"
                if line.upper().startswith(b"RCPT"):
                    address = line.decode().partition("<")[2].partition(">")[0]
                    reply = b"550 no" if address in server.refused else reply
                elif line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    list(iter(self.rfile.readline, b".\r\n"))
                    server.delivered.append(address)
                self.wfile.write(reply + b"\r\n")

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.refused, server.delivered = set(), []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_recipient_who_is_refused_costs_the_others_no_repeat(mail_server):
    to = "from=me@example.com&to=a@example.com,b@example.com"
    endpoint = Endpoint(f"mailto://127.0.0.1:{mail_server.server_address[1]}?{to}", 1)
    mail_server.refused, reached = {"b@example.com"}, set()
    assert [endpoint.send(alert(), reached) for _ in range(2)] == ["failed", "failed"]
    mail_server.refused = set()
    assert endpoint.send(alert(), reached) == "sent"
    assert mail_server.delivered == ["a@example.com", "b@example.com"]
    assert endpoint.send(alert("next"), set()) == "sent"
    assert len(mail_server.delivered) == 4


def test_an_alert_is_cut_to_what_its_service_takes(webhook, monkeypatch):
    monkeypatch.setattr(NotifyJSON, "body_maxlen", 1024)
    examples = [Example(str(n), "Battery fire. " * 30, -1, 1) for n in range(3)]
    assert Endpoint(webhook.url, 1).send(alert(examples=examples), set()) == "sent"
    (message,) = webhook.messages
    assert 900 < len(message["message"]) <= 1024


@pytest.mark.slow
def test_a_slow_webhook_is_waited_for(webhook):
    webhook.delay = 5
    assert Endpoint(webhook.url, 1).send(alert(), set()) == "sent"
    assert Endpoint(f"{webhook.url}?rto=0.2", 1).send(alert(), set()) == "unanswered"


def test_an_alert_is_given_up_once_it_is_old_or_has_twice_had_no_answer():
    fresh, old = (_Delivery(alert(), 0, time.time() - age) for age in (0, GIVE_UP_SECONDS + 1))
    assert [fresh.put_off("failed") for _ in range(8)] == [1, 2, 4, 8, 16, 32, 60, 60]
    assert [fresh.put_off("unanswered") for _ in range(2)] == [60, None]
    assert old.put_off("failed") is None


def test_a_refused_alert_holds_back_no_other_and_outlasts_a_restart(deployment, webhook):
    def publish(term, age=0):
        topic, stamp = deployment.settings.trends_topic, int((time.time() - age) * 1000)
        deployment.send([to_json(alert(term))], topic=topic, timestamps=[stamp])

    def terms():
        return [message["title"].split()[0] for message in webhook.messages]

    webhook.unwanted = "stuck"
    worker = deployment.start_worker(terms="acme", notify=webhook.url)
    wait_for(lambda: "Sending alerts" in worker.log.read_text())
    publish("stuck")
    publish("stuck-and-old", age=GIVE_UP_SECONDS + 1)
    publish("second")
    wait_for(lambda: terms() == ["second"])
    assert metric(worker, "moodstream_notifications_total", outcome="given_up") == 1
    assert "gave up the alert" in worker.log.read_text()
    worker.stop()

    webhook.unwanted = "\0"
    deployment.start_worker(terms="acme", notify=webhook.url)
    publish("third")
    wait_for(lambda: "third" in terms())
    assert terms() == ["second", "stuck", "third"]
