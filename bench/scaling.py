"""scaling.py ANYWARP: how time and memory grow from a usual input to one ten times its size."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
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


SPIRV = ["compile", "--target", "navi21", "--emit", "spirv", "--output", os.devnull]
CASES: list[tuple[str, list[str], Callable[[int], str]]] = [
    (
        "Checking 500 kernels",
        ["check"],
        lambda k: "".join(kernel(f"k{n}", branch, 100) for n in range(500 * k)),
    ),
    ("SPIR-V of 10,000 instructions in a line", SPIRV, lambda k: kernel("k", arithmetic, 5000 * k)),
    ("SPIR-V of 1,000 branches", SPIRV, lambda k: kernel("k", branch, 1000 * k)),
    ("SPIR-V of 100 loops", SPIRV, lambda k: kernel("k", loop, 100 * k)),
    (
        "x86 of 2,000 instructions in a line",
        ["compile", "--emit", "asm"],
        lambda k: kernel("k", arithmetic, 1000 * k),
    ),
    ("x86 of 100 branches", ["compile", "--emit", "asm"], lambda k: kernel("k", branch, 100 * k)),
]


def cost(command: list[str], ptx: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.ptx").write_text(HEADER + ptx)
        # GNU time, since a child of this process would inherit its peak.
        timed = ["time", "--format=%U %S %M", "--output=cost", *command, "input.ptx"]
        subprocess.run(
            timed,
            cwd=folder,
            env=os.environ | {"ANYWARP_CACHE": folder},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        user, system, kib = map(float, Path(folder, "cost").read_text().split())
    return user + system, kib / 1024


if __name__ == "__main__":
    print("| Input | Seconds | At ten times | MiB | At ten times |\n|---|--:|--:|--:|--:|")
    for name, options, make in CASES:
        usual, large = (cost([os.path.abspath(sys.argv[1]), *options], make(k)) for k in (1, 10))
        print(f"| {name} | {usual[0]:.2f} | {large[0]:.2f} | {usual[1]:.0f} | {large[1]:.0f} |", flush=True)
