"""The command line, and the order of the measurements."""

import argparse
import os
import shlex
import statistics
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from . import held_aside  # noqa: F401 (it adds to BENCHMARKS)
from .baselines import BASELINES
from .benchmarks import BENCHMARKS
from .chart import draw
from .measure import Contender, Race, time_start_up
from .report import Report, comparison_table
from .worker import WorkerError
from .workload import Workload, launch

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
CACHE_VARIABLES = (
    "ANYWARP_CACHE",
    "POCL_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
    "__GL_SHADER_DISK_CACHE_PATH",
)
OVERHEADS = ("launch", "start_up")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", description="Times CUDA drivers and OpenCL runtimes side by side."
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="parts of the names to run; all by default")
    parser.add_argument("--list", action="store_true", help="list the names")
    parser.add_argument("--size", choices=["small", "large"], help="run one size only")
    parser.add_argument("--tuned", action="store_true", help="leave out the kernels that are held aside")
    parser.add_argument("--kernels", action="store_true", help="leave out what times whole programs")
    parser.add_argument("--check", action="store_true", help="check the results, and time nothing")
    parser.add_argument(
        "--cold", action="store_true", help="start with empty caches, and report compile times"
    )
    parser.add_argument("--rounds", type=int, default=7, help="samples for each median (default 7)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the kernels' ratios there, as SVG")
    parser.add_argument(
        "--programs", type=Path, required=True, metavar="FOLDER", help="where the workers were built"
    )
    for api in ("cuda", "opencl", "glsl"):
        parser.add_argument(
            f"--{api}",
            nargs=2,
            action="append",
            default=[],
            metavar=("LABEL", "LAUNCHER"),
            help="a contender, and the words that run a program on it; the first is compared with the rest",
        )
    options = parser.parse_args()
    known = [benchmark.name for benchmark in BENCHMARKS] + [*OVERHEADS, *BASELINES]
    if options.list:
        print("\n".join(known))
        parser.exit()
    for part in options.names:
        if not any(part in name for name in known):
            parser.error(f"no name contains {part}; --list shows them")
    labels = [label for label, _ in options.cuda + options.opencl + options.glsl]
    if not labels or len(set(labels)) < len(labels):
        parser.error("give --cuda, --opencl or --glsl at least once, each with a label of its own")
    if options.chart and len(labels) < 2:
        parser.error("--chart needs a second contender")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.chosen = [name for name in known if any(part in name for part in options.names or [""])]
    if options.kernels:
        options.chosen = [name for name in options.chosen if name not in ("start_up", *BASELINES)]
    if options.tuned:
        aside = {benchmark.name for benchmark in BENCHMARKS if benchmark.held_aside}
        options.chosen = [name for name in options.chosen if name not in aside]
    if options.glsl:
        twins = {path.stem for path in (options.programs / "twins").glob("*.spv")}
        without = {benchmark.name for benchmark in BENCHMARKS} - twins | {"threads", "thrust"}
        options.chosen = [name for name in options.chosen if name not in without]
    return options


def run_kernels(options: argparse.Namespace, contenders: list[Contender], report: Report) -> None:
    cases = [
        (benchmark, size)
        for benchmark in BENCHMARKS
        for size in benchmark.sizes
        if benchmark.name in options.chosen and options.size in (None, size)
    ]
    if cases and not options.check:
        print(report.heading("Kernel"))
    for benchmark, size in cases:
        race = Race(
            f"{benchmark.name} {size}", benchmark.make(np.random.default_rng(1), benchmark.sizes[size])
        )
        compile_times = race.enter([each for each in contenders if each.is_cuda or not benchmark.cuda_only])
        if benchmark.cuda_only:
            report.without_twin.add(benchmark.name)
        if benchmark.held_aside:
            report.held_aside.add(benchmark.name)
        if not options.check:
            if options.cold:
                report.compiles.setdefault(benchmark.name, compile_times)
            report.kernels[race.title] = race.time(options.rounds)
            print(report.row(race.title, report.kernels[race.title]), flush=True)
        report.failures += race.failures
    for row in report.mean_rows():
        print(row)
    if options.check:
        print(f"{len(cases)} workloads checked on {', '.join(report.names)}; {len(report.failures)} failures")


def run_launches(options: argparse.Namespace, contenders: list[Contender], report: Report) -> None:
    race = Race("launch", Workload([launch("nothing", 32, 32)], []))
    race.enter(contenders)
    if "launch" in options.chosen and not options.check:
        report.overheads["Launch and wait"] = race.time(options.rounds, wait_for_each=True)
        report.overheads["Queued launch"] = race.time(options.rounds)
    report.failures += race.failures


def run_baselines(options: argparse.Namespace, subject: Contender, report: Report) -> None:
    for name in (name for name in BASELINES if name in options.chosen):
        try:
            report.comparisons += BASELINES[name](subject, options.programs, options.rounds)
        except WorkerError as error:
            report.failures.append(f"{name} on {subject.name}: {error}")
    if report.comparisons:
        print(comparison_table(subject.name, report.comparisons))


def run(options: argparse.Namespace, contenders: list[Contender]) -> Report:
    report = Report([contender.name for contender in contenders])
    # The empty kernel comes first, so that no compile time includes the compiler's own start.
    if options.cold or "launch" in options.chosen:
        run_launches(options, contenders, report)
    run_kernels(options, contenders, report)

    if rows := [times for name, times in report.compiles.items() if name not in report.without_twin]:
        complete = [name for name in report.names if all(name in row for row in rows)]
        report.overheads["Cold compile, median"] = {
            name: statistics.median(row[name] for row in rows) for name in complete
        }
    drivers = [contender for contender in contenders if contender.is_cuda]
    if "start_up" in options.chosen and drivers and not options.check:
        times = time_start_up(drivers, options.programs, 3 * options.rounds)
        report.overheads["Start-up beyond an empty program"] = times
        report.failures += [
            f"start_up on {each.name}: the program failed" for each in drivers if each.name not in times
        ]
    if report.overheads:
        print(report.heading("Overhead"))
        for title, times in report.overheads.items():
            print(report.row(title, times))
    if drivers and not options.check:
        run_baselines(options, drivers[0], report)
    report.devices = {contender.name: contender.device for contender in contenders if contender.device}
    return report


def main() -> int:
    options = parse_options()
    cuda = [str(options.programs / "cuda_worker")]
    opencl = [str(options.programs / "opencl_worker"), str(KERNELS)]
    contenders = [Contender(name, shlex.split(launcher), cuda, True) for name, launcher in options.cuda]
    contenders += [Contender(name, shlex.split(launcher), opencl, False) for name, launcher in options.opencl]
    glsl = [str(options.programs / "glsl_worker"), str(options.programs / "twins")]
    contenders += [Contender(name, shlex.split(launcher), glsl, False) for name, launcher in options.glsl]
    with ExitStack() as cleanup:
        if options.cold:
            for variable in CACHE_VARIABLES:
                os.environ[variable] = cleanup.enter_context(tempfile.TemporaryDirectory())
        for contender in contenders:
            cleanup.callback(contender.close)
        report = run(options, contenders)

    print()
    for name, device in report.devices.items():
        print(f"- {name}: {device}")
    for failure in report.failures:
        print(f"- **Failed:** {failure}")
    if options.json:
        options.json.write_text(report.to_json() + "\n")
    if options.chart:
        options.chart.write_text(draw(report))
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
