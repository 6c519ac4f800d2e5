"""Runs clang-tidy on what changed lately, then on older files while time lasts: tidy.py CLANG_TIDY BUILD...

The whole project would outgrow any time limit, and a fresh clone has no base branch to compare with. So the
history decides: files are checked from the most recently changed back. A file that several builds have is
read as in the first.
"""

import json
import math
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Whatever changed this shortly before the last commit is checked, however long that takes.
RECENT_SECONDS = 4 * 3600
BUDGET_SECONDS = 3 * 60
GCC_OPTIONS = re.compile(r" -include \S+cmake_pch.hxx| -fno-keep-inline-dllexport")


def output_lines(*command: str) -> list[str]:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def ages() -> dict[Path, float]:
    """For each file, how long before the last commit it changed. Uncommitted changes are the youngest."""
    uncommitted = output_lines("git", "diff", "--name-only", "HEAD")
    uncommitted += output_lines("git", "ls-files", "--others", "--exclude-standard")
    result = {Path(name).resolve(): 0.0 for name in uncommitted}
    commit_times = []
    for line in output_lines("git", "log", "--name-only", "--format=/%ct"):
        if line.startswith("/"):
            commit_times.append(int(line[1:]))
        elif line:
            result.setdefault(Path(line).resolve(), commit_times[0] - commit_times[-1])
    return result


def includers(build: Path) -> dict[Path, list[Path]]:
    """For each header, the sources that include it, as the last build recorded."""
    result: dict[str, list[Path]] = {}
    source = None
    for line in output_lines("ninja", "-C", str(build), "-t", "deps"):
        if not line.startswith(" "):
            source = None
        elif source is None:
            source = (build / line.strip()).resolve()
        else:
            result.setdefault(line.strip(), []).append(source)
    return {(build / header).resolve(): sources for header, sources in result.items()}


def source_ages(build: Path) -> dict[Path, float]:
    """A changed header makes one source that includes it as young as itself, so that it is checked too."""
    age = ages()
    commands = json.loads((build / "compile_commands.json").read_text())
    sources = {path: age[path] for entry in commands if (path := Path(entry["file"]).resolve()) in age}
    for header, users in includers(build).items():
        if known := [source for source in users if source in sources]:
            youngest = min(known, key=lambda source: sources[source])
            sources[youngest] = min(sources[youngest], age.get(header, math.inf))
    return sources


def commands_for_clang(build: Path) -> Path:
    folder = build / "tidy"
    folder.mkdir(exist_ok=True)
    name = "compile_commands.json"
    (folder / name).write_text(GCC_OPTIONS.sub("", (build / name).read_text()))
    return folder


def main(clang_tidy: str, builds: list[Path]) -> int:
    entries: dict[Path, tuple[float, Path, Path]] = {}
    for build in reversed(builds):
        commands = commands_for_clang(build)
        entries |= {source: (age, source, commands) for source, age in source_ages(build).items()}
    deadline = time.monotonic() + BUDGET_SECONDS

    def check(entry: tuple[float, Path, Path]) -> bool | None:
        age, source, commands = entry
        if age > RECENT_SECONDS and time.monotonic() > deadline:
            return None
        command = [
            clang_tidy,
            "-p",
            str(commands),
            "--quiet",
            "--extra-arg=-Wno-unknown-warning-option",
            str(source),
        ]
        result = subprocess.run(
            command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        if result.returncode != 0:
            print(result.stdout, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sorted(entries.values())))
    clean, faulty, left = (results.count(outcome) for outcome in (True, False, None))
    print(f"clang-tidy: {clean} files clean, {faulty} with findings, {left} older ones not checked")
    return 0 if clean and not faulty else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], [Path(each) for each in sys.argv[2:]]))
