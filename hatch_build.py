"""Builds the package whole where `moodstream/`'s links to the folders beside it are plain files.

They are in a source zip, and in a clone with `core.symlinks=false`.
"""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LINKED = ("kernels", "models", "stream", "train")


class LinkedFolders(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        runpy.run_path(f"{self.root}/scripts/check_platform.py")
        for name in LINKED:
            link = Path(self.root, "moodstream", name)
            if link.is_dir():
                continue
            if version == "editable":  # it runs from this folder, so it needs the link itself
                link.unlink(missing_ok=True)
                link.symlink_to(f"../{name}")
            else:
                build_data["force_include"][name] = f"moodstream/{name}"
                # Or the plain file would be packed under the same name.
                self.build_config.build_reserved_paths.add(f"moodstream/{name}")
