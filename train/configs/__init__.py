"""The packaged configs."""

from pathlib import Path

CONFIGS = Path(__file__).parent


def packaged_configs() -> list[str]:
    return sorted(str(p.relative_to(CONFIGS).with_suffix("")) for p in CONFIGS.rglob("*.yaml"))
