from pathlib import Path

import yaml

from moodstream.stream.settings import WorkerSettings

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_bytes())["services"]


def test_nothing_is_reachable_from_other_machines_or_has_a_default_password():
    ports = [port for service in SERVICES.values() for port in service.get("ports", ())]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert ":?" in SERVICES["grafana"]["environment"]["GF_SECURITY_ADMIN_PASSWORD"]


def test_mounted_files_exist_and_the_workers_variables_are_settings():
    volumes = (volume for service in SERVICES.values() for volume in service.get("volumes", ()))
    assert all((ROOT / v.split(":")[0]).is_dir() for v in volumes if v.startswith("./"))
    names = {name.removeprefix("MOODSTREAM_").lower() for name in SERVICES["worker"]["environment"]}
    assert names <= WorkerSettings.model_fields.keys()
