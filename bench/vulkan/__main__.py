"""The command line. VK_ICD_FILENAMES must name RADV."""

import argparse
from pathlib import Path

import numpy as np
from runner import held_aside  # noqa: F401 (it adds to BENCHMARKS)
from runner.benchmarks import BENCHMARKS

from . import amd_code, compile_time
from .tools import Tools


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench-vulkan")
    parser.add_argument("measurement", choices=["code", "compile"])
    parser.add_argument("names", nargs="*", metavar="NAME", help="parts of the names to run; all by default")
    parser.add_argument("--tuned", action="store_true", help="leave out the kernels that are held aside")
    parser.add_argument("--loops", choices=["unchanged", "rolled"], help="compare the code one way only")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--nvcc", required=True)
    parser.add_argument("--clang", required=True)
    options = parser.parse_intermixed_args()
    tools = Tools(options.build, options.nvcc, options.clang)

    launches = [
        (step, benchmark)
        for benchmark in BENCHMARKS
        if not benchmark.cuda_only
        for step in benchmark.make(np.random.default_rng(1), benchmark.sizes["small"]).launches
    ]
    kernels = sorted({step.kernel for step, _ in launches})
    aside = {step.kernel for step, benchmark in launches if benchmark.held_aside}
    blocks = {
        step.kernel: step.block
        for step, benchmark in launches
        if any(part in benchmark.name for part in options.names or [""])
        and not (options.tuned and benchmark.held_aside)
    }
    if not blocks:
        parser.error("no benchmark has such a name")

    folder = options.build / "bench/amd"
    if options.measurement == "compile":
        compile_time.compare(tools, amd_code.write_source(folder, kernels, rolled=False), blocks)
        return
    for loops in [options.loops] if options.loops else ["unchanged", "rolled"]:
        source = amd_code.write_source(folder, kernels, rolled=loops == "rolled")
        amd_code.compare(tools, source, blocks, aside & blocks.keys())


if __name__ == "__main__":
    main()
