"""The time from PTX to SPIR-V, against RADV's from there, and as a kernel grows."""

import re
import statistics
from pathlib import Path

from runner.report import format_time, table_row
from runner.workload import Shape

from .tools import Tools

CHIP = "navi21"
RUNS = 3

# Arithmetic, memory, a branch, a loop, a barrier and a shuffle.
STAGE = """
  x = fmaf(x, in[i + {n} * count], {n}.5f);
  if (x > limit) out[i + {n} * count] = x; else x = expf(x);
  for (int k = 0; k < count; k += 7) x += in[k + {n}];
  tile[threadIdx.x] = x;
  __syncthreads();
  x = tile[threadIdx.x ^ 37] + __shfl_down_sync(~0u, x, 1);
  __syncthreads();
"""


def growing_kernel(stages: int) -> str:
    return f"""extern "C" __global__
void stages_{stages}(const float* in, float* out, float limit, int count) {{
  __shared__ float tile[256];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  {"".join(STAGE.format(n=n) for n in range(stages))}
  out[i] = x;
}}
"""


def time_both(tools: Tools, ptx: Path, kernel: str, block: Shape) -> tuple[float, float]:
    """Medians, each run in a new process."""
    ours, theirs = [], []
    for _ in range(RUNS):
        spirv, log = tools.spirv(ptx, kernel, block, CHIP)
        ours.append(float(re.findall(r"the whole translation took ([\d.]+) ms", log)[0]) / 1e3)
        theirs.append(tools.radv(spirv, CHIP).seconds)
    return statistics.median(ours), statistics.median(theirs)


def compare(tools: Tools, source: Path, blocks: dict[str, Shape]) -> None:
    def show(title: str, ours: float, theirs: float) -> None:
        print(table_row(title, [format_time(ours), format_time(theirs), f"{ours / theirs:.2f}"]), flush=True)

    print(table_row("Compile time", ["PTX to SPIR-V", f"RADV, {CHIP}", "Ratio"]))
    print(table_row(":--", ["--:"] * 3))
    times = [time_both(tools, tools.ptx(source), kernel, block) for kernel, block in blocks.items()]
    ours, theirs = (statistics.geometric_mean(column) for column in zip(*times, strict=True))
    show(f"Geometric mean of {len(times)} kernels", ours, theirs)

    growing = source.with_name("growing.cu")
    growing.write_text(growing_kernel(10) + growing_kernel(100))
    for stages in (10, 100):
        show(
            f"A kernel of {stages} stages",
            *time_both(tools, tools.ptx(growing), f"stages_{stages}", (256, 1)),
        )
    print()
