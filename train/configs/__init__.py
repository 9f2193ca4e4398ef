"""The packaged configs."""

from pathlib import Path

CONFIGS = Path(__file__).parent
WRITTEN = CONFIGS.parent / "written"  # the project's own posts
LABELS = CONFIGS.parent / "labels"  # its own labels for public posts


def packaged_configs() -> list[str]:
    return sorted(str(p.relative_to(CONFIGS).with_suffix("")) for p in CONFIGS.rglob("*.yaml"))
