"""The shipped Prometheus and Grafana files, against a real Prometheus and a loaded worker."""

import http.client
import json
import math
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml

from moodstream.stream.local.processes import Service, accepts_connections, free_port
from tests.deployment import PATIENCE_SECONDS, distinct_posts

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "deploy/prometheus/prometheus.yml"
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/moodstream.json").read_bytes())


def promtool(*arguments, **options):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_config_and_the_alerts_pass_promtool():
    promtool("check", "config", CONFIG)
    promtool("test", "rules", ROOT / "tests/deploy/alerts_test.yml")


def test_each_alert_is_tested_and_has_advice():
    (group,) = yaml.safe_load(CONFIG.with_name("alerts.yml").read_bytes())["groups"]
    for file in ("tests/deploy/alerts_test.yml", "docs/operations.md"):
        text = (ROOT / file).read_text(encoding="utf-8")
        assert [rule["alert"] for rule in group["rules"] if rule["alert"] not in text] == []


@pytest.fixture
def prometheus(tmp_path):
    port, config = free_port(), tmp_path / "prometheus.yml"
    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data"]
    command = ["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"]
    service = Service(
        "Prometheus", command, tmp_path / "prometheus.log", lambda: accepts_connections(port)
    )

    def values(query):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", f"/api/v1/query?{urlencode({'query': query})}")
            if (response := connection.getresponse()).status == 503:  # still starting
                return []
            return [float(found["value"][1]) for found in json.load(response)["data"]["result"]]

    def scraping(worker):
        (job,) = yaml.safe_load(CONFIG.read_bytes())["scrape_configs"]
        targets = [{"targets": [f"127.0.0.1:{worker.port}"]}]
        job = {"job_name": job["job_name"], "scrape_interval": "1s", "static_configs": targets}
        config.write_text(yaml.safe_dump({"scrape_configs": [job]}))
        service.start()
        service.wait_until_ready()
        return values

    yield scraping
    service.stop()


def test_every_dashboard_query_has_data(deployment, prometheus):
    worker = deployment.start_worker(terms="order", trend_seconds=1, trend_grace_seconds=1)
    values = prometheus(worker)
    targets = (target for panel in DASHBOARD["panels"] for target in panel.get("targets", ()))
    empty = [target["expr"].replace("$__rate_interval", "1m") for target in targets]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while empty and time.monotonic() < deadline:
        posts = distinct_posts(20)
        deployment.send([*posts, b"{", posts[0]])
        empty = [query for query in empty if not any(map(math.isfinite, values(query)))]
        time.sleep(0.3)
    assert empty == []
    promtool("check", "metrics", input=worker.get("/metrics")[1])
