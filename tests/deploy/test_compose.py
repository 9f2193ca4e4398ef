import json
from pathlib import Path

import yaml

from moodstream.feeds.terms import Terms
from moodstream.store.database import Store
from moodstream.store.terms import track
from moodstream.stream.settings import WorkerSettings
from moodstream.web.settings import ServeSettings
from tests.stored import put, scored

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_bytes())["services"]


def test_nothing_is_reachable_from_other_machines_or_has_a_default_password():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert ":?" in SERVICES["grafana"]["environment"]["GF_SECURITY_ADMIN_PASSWORD"]


def test_mounted_files_exist_and_the_workers_variables_are_settings():
    volumes = (volume for service in SERVICES.values() for volume in service.get("volumes", ()))
    assert all((ROOT / v.split(":")[0]).is_dir() for v in volumes if v.startswith("./"))
    for service, kind in (("worker", WorkerSettings), ("app", ServeSettings)):
        given = SERVICES[service]["environment"].keys() - {"PGPASSWORD"}
        assert {
            name.removeprefix("MOODSTREAM_").lower() for name in given
        } <= kind.model_fields.keys()


def test_each_query_of_the_history_dashboard_gives_rows_on_a_real_store(postgresql):
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/history.json").read_bytes())
    queries = [panel["targets"][0]["rawSql"] for panel in dashboard["panels"]]
    with Store(postgresql.new_database()) as store:
        put(store, scored(1))
        with store.writing() as connection:
            track(connection, Terms("acme"), watched=True)
            for query in (*queries, dashboard["templating"]["list"][0]["query"]):
                query = query.replace("$__timeFilter(time)", "time > '2026-01-01'")
                assert connection.exec_driver_sql(
                    query.replace("${term:sqlstring}", "'acme'")
                ).all()
