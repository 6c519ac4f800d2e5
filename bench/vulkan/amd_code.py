"""RADV's code for our SPIR-V, against clang's native build of the same source."""

import statistics
from pathlib import Path

from runner.report import table_row
from runner.workload import Shape

from .tools import CLANG_NAMES, KERNELS, Tools

# nvcc unrolls most loops four times and clang for AMD does not, which hides all else in a static count.
KEEP_ROLLED = '#define for _Pragma("unroll 1") for\n'


def write_source(folder: Path, kernels: list[str], rolled: bool) -> Path:
    """One file, since nvcc takes a second to start. Kernels that ask for unrolling get it."""
    text = (KERNELS / "portable.h").read_text()
    for kernel in kernels:
        code = (KERNELS / f"{kernel}.cu").read_text()
        text += f"{KEEP_ROLLED}{code}#undef for\n" if rolled and "#pragma unroll" not in code else code
    source = folder / ("rolled" if rolled else "unchanged") / "kernels.cu"
    source.parent.mkdir(parents=True, exist_ok=True)
    if not source.exists() or source.read_text() != text:
        for stale in source.parent.iterdir():
            stale.unlink()
        source.write_text(text)
    return source


def compare(tools: Tools, source: Path, blocks: dict[str, Shape], aside: set[str]) -> None:
    ptx = tools.ptx(source)
    native = {chip: tools.native(source, chip) for chip in CLANG_NAMES}
    columns = [("polaris10", ""), ("polaris10", "assume-fused-fma"), ("navi21", "")]
    print(table_row(f"Loops {source.parent.name}", ["polaris10", "Without fma emulation", "navi21"]))
    print(table_row(":--", ["--:"] * len(columns)))
    ratios: dict[str, list[float]] = {}
    spills = []
    for kernel, block in blocks.items():
        cells = []
        for chip, debug in columns:
            ours = tools.radv(tools.spirv(ptx, kernel, block, chip, debug)[0], chip)
            theirs = native[chip][kernel]
            ratios.setdefault(kernel, []).append(ours.instructions / theirs.instructions)
            cells.append(f"{ours.instructions} / {theirs.instructions} = {ratios[kernel][-1]:.2f}")
            if ours.spills or theirs.spills:
                spills.append(f"{kernel} on {chip}: {ours.spills} against {theirs.spills}")
        print(table_row(kernel, cells), flush=True)
    for group, names in (("tuned on", blocks.keys() - aside), ("held aside", aside), ("all", set(blocks))):
        if rows := [ratios[name] for name in names]:
            means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows, strict=True)]
            print(table_row(f"**Geometric mean, {group}**", means))
    print(f"\nSpilled registers: {'; '.join(spills) or 'none'}.\n")
