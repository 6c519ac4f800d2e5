"""Builds anywarp for pip, which installs its `bin`, `lib` and `share` beside Python's own."""

import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Hook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run([Path(self.root, "scripts/package"), "tree"], check=True)
        tree = Path(self.root, "build/packages/tree")
        # A wheel has no links. The linker, which alone wants these names, takes a script for one.
        for link in [each for each in tree.rglob("*") if each.is_symlink()]:
            target = link.resolve()
            link.unlink()
            if link.suffix == ".so":
                link.write_text(f"INPUT({target.name})\n")
            else:
                target.rename(link)
        build_data["shared_data"] = {str(each): each.name for each in tree.iterdir()}
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False
