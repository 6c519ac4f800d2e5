"""scaling.py ANYWARP: how time and memory grow from a usual input to one ten times its size."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
START = ".reg .b32 %r<3>; .reg .pred %p; .reg .u64 %a; mov.u32 %r0, %tid.x; ld.param.u64 %a, [out];\n"


def kernel(name: str, step: Callable[[int], str], steps: int) -> str:
    body = "".join(map(step, range(steps)))
    return f".entry {name}(.param .u64 out) {{\n{START}{body}st.global.u32 [%a], %r0; ret; }}\n"


def arithmetic(n: int) -> str:
    return f"mad.lo.u32 %r1, %r0, %r0, {n};\nxor.b32 %r0, %r1, %r0;\n"


def branch(n: int) -> str:
    skipped = f"ld.global.u32 %r1, [%a+{4 * n}];\nadd.u32 %r0, %r0, %r1;\n"
    return f"setp.lt.u32 %p, %r0, {n};\n@%p bra L{n};\n{skipped}L{n}:\n"


def loop(n: int) -> str:
    return f"L{n}:\n{arithmetic(n)}setp.lt.u32 %p, %r0, {n};\n@%p bra L{n};\n"


def stage(n: int) -> str:
    access = f"ld.global.u32 %r2, [%a+{4 * n}];\nadd.u32 %r0, %r0, %r2;\nst.global.u32 [%a+{8 * n}], %r0;\n"
    return f"{access}bar.sync 0;\nshfl.sync.bfly.b32 %r1, %r0, 1, 31, -1;\nadd.u32 %r0, %r0, %r1;\n"


def module(step: Callable[[int], str], steps: int, kernels: int = 1) -> str:
    return "".join(kernel(f"k{n}", step, steps) for n in range(kernels))


# A usual kernel is taken to have 2,000 instructions, going by PyTorch's average of 60 KB of PTX.
SHAPES = {
    "a line": (arithmetic, 1000),
    "branches": (branch, 500),
    "loops": (loop, 500),
    "barriers": (stage, 333),
}
TARGETS = {"SPIR-V": ["--target", "navi21", "--emit", "spirv"], "x86": ["--emit", "asm"]}


def cost(command: list[str], ptx: str) -> tuple[float, float]:
    """Seconds and MiB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.ptx").write_text(HEADER + ptx)
        start = time.perf_counter()
        # GNU time, since a child of this process would inherit its peak.
        subprocess.run(
            ["time", "--format=%M", "--output=peak", *command, "input.ptx"],
            cwd=folder,
            env=os.environ | {"ANYWARP_CACHE": folder},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        return time.perf_counter() - start, int(Path(folder, "peak").read_text()) / 1024


def report(name: str, options: list[str], make: Callable[[int], str], size: int) -> None:
    """The best of three, less what the least input takes."""
    command = [os.path.abspath(sys.argv[1]), *options]
    least, *rest = (min(cost(command, make(count)) for _ in range(3)) for count in (1, size, 10 * size))
    (usual, usual_peak), (large, large_peak) = ((a - least[0], b - least[1]) for a, b in rest)
    times = f"{1e3 * usual:,.0f} | {1e3 * large:,.0f} | {large / usual:.1f}"
    print(f"| {name} | {times} | {usual_peak:.0f} | {large_peak:.0f} |", flush=True)


if __name__ == "__main__":
    print("| Input | ms | At ten times | Ratio | MiB | At ten times |\n|---|--:|--:|--:|--:|--:|")
    report("Checking 500 kernels", ["check"], partial(module, branch, 100), 500)
    for target, options in TARGETS.items():
        for shape, (step, steps) in SHAPES.items():
            report(
                f"{target}, {shape}",
                ["compile", *options, "--output", os.devnull],
                partial(module, step),
                steps,
            )
