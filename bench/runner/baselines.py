"""Measurements whose other side is no OpenCL runtime: one thread, plain C++, or a small module."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from .benchmarks import BENCHMARKS
from .measure import Contender, Race, interleave
from .worker import WorkerError

COMPUTE_BOUND = ("matmul_tiled", "mandelbrot", "nbody", "monte_carlo", "sha1")
MODULE_BYTES = 30_000_000


@dataclass
class Comparison:
    title: str
    ours: float
    baseline: float
    against: str
    unit: str = "seconds"


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise WorkerError(f"the program ended with status {done.returncode}")
    return done.stdout


def threads(subject: Contender, _: Path, rounds: int) -> Iterator[Comparison]:
    """Two processors against one, through the affinity that the process starts with."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        return

    def confined(name: str, count: int) -> Contender:
        taskset = ["taskset", "--cpu-list", ",".join(map(str, allowed[:count]))]
        return replace(subject, name=name, launcher=taskset + subject.launcher, _worker=None)

    with ExitStack() as cleanup:
        sides = [cleanup.enter_context(closing(confined(*each))) for each in (("two", 2), ("one", 1))]
        for benchmark in (each for each in BENCHMARKS if each.name in COMPUTE_BOUND):
            race = Race(benchmark.name, benchmark.make(np.random.default_rng(1), benchmark.sizes["large"]))
            race.enter(sides)
            times = race.time(rounds)
            if race.failures:
                raise WorkerError(race.failures[0])
            yield Comparison(f"{benchmark.name} on two threads", times["two"], times["one"], "One thread")


def self_timed(name: str, against: str, subject: Contender, programs: Path, _: int) -> Iterator[Comparison]:
    for line in output_of([*subject.launcher, str(programs / name)]).splitlines():
        ours, baseline, title = line.split(maxsplit=2)
        yield Comparison(title, float(ours), float(baseline), against)


def module_text(least_bytes: int) -> str:
    """PTX with kernels of 10 kB, and after them the one that from_module.cu launches."""

    def kernel(name: str, steps: int) -> str:
        return (
            f".visible .entry {name}(.param .u64 place)\n{{\n"
            "\t.reg .b32 \t%r<1>;\n\t.reg .b64 \t%rd<1>;\n"
            "\tld.param.u64 \t%rd0, [place];\n\tmov.u32 \t%r0, 42;\n"
            + "\tmad.lo.s32 \t%r0, %r0, %r0, 12345;\n" * steps
            + "\tst.global.u32 \t[%rd0], %r0;\n\tret;\n}\n"
        )

    count = least_bytes // len(kernel("other", 280))
    others = "".join(kernel(f"other{index}", 280) for index in range(count))
    return f".version 8.0\n.target sm_75\n.address_size 64\n{others}{kernel('wanted', 0)}"


def large_module(subject: Contender, programs: Path, rounds: int) -> Iterator[Comparison]:
    """A whole process that launches one kernel, once that is cached."""
    peaks: dict[str, float] = {}

    def run(module: Path) -> float:
        start = time.perf_counter()
        peaks[module.stem] = 1024 * int(
            output_of([*subject.launcher, str(programs / "from_module"), str(module)])
        )
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        samplers: dict[str, Callable[[], float | None]] = {}
        for name, size in {"large": MODULE_BYTES, "small": 0}.items():
            module = Path(folder, f"{name}.ptx")
            module.write_text(module_text(size))
            samplers[name] = partial(run, module)
        interleave(samplers, 1)
        times = interleave(samplers, rounds)
    yield Comparison("A kernel from a 30 MB module", times["large"], times["small"], "A small module")
    yield Comparison("Its peak memory", peaks["large"], peaks["small"], "A small module", "bytes")


BASELINES: dict[str, Callable[[Contender, Path, int], Iterator[Comparison]]] = {
    "threads": threads,
    "thrust": partial(self_timed, "thrust", "The standard library"),
    "copies": partial(self_timed, "copies", "memcpy"),
    "large_module": large_module,
}
