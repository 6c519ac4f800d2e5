# as: pytorch
# mypy: allow-untyped-calls, allow-untyped-decorators

"""Times PyTorch's CUDA back end beside its CPU one, each in a process of its own.

pytorch_speed.py models or pytorch_speed.py layers, under `anywarp run`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

TOKENS = 16

# The shapes of x and w, and the stride.
CONVOLUTIONS = [
    ((1, 3, 224, 224), (64, 3, 7, 7), 2),
    ((1, 64, 56, 56), (64, 64, 3, 3), 1),
    ((1, 512, 7, 7), (512, 512, 3, 3), 1),
    ((1, 256, 56, 56), (64, 256, 1, 1), 1),
    ((2, 320, 32, 32), (320, 320, 3, 3), 1),
    ((64, 32, 16, 16), (64, 32, 3, 3), 2),
    ((4, 144, 56, 56), (144, 1, 3, 3), 1),
    ((1, 16, 24, 24, 24), (32, 16, 3, 3, 3), 1),
    ((8, 80, 1000), (128, 80, 5), 1),
    ((2, 8, 8, 8), (8, 8, 3, 3), 1),
]


def median_seconds(work: Callable[[], object], patience: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < patience:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def workload(name: str, device: str) -> Callable[[], object]:
    import pytorch

    if name == "GPT-2":
        model, prompt = pytorch.gpt2()
        model.to(device)
        return lambda: pytorch.generate(model, prompt, TOKENS).tolist()
    model, image = pytorch.resnet()
    model.to(device)
    return lambda: model(image.to(device)).logits.argmax().item()


@torch.no_grad()
def measure(name: str, device: str) -> None:
    work = workload(name, device)
    work()
    first = time.time()
    steady = median_seconds(work, 3)
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(json.dumps([first, steady, int(peak) / 1024]))


def figures(name: str, device: str, cache: str) -> list[float]:
    """The seconds to the first result, those of each later one, and the peak memory in MiB."""
    start = time.time()
    command = [sys.executable, __file__, "measure", name, device]
    output = subprocess.run(
        command,
        stdout=subprocess.PIPE,
        check=True,
        env=os.environ | {"ANYWARP_CACHE": cache, "MESA_SHADER_CACHE_DIR": cache},
    )
    first, steady, memory = json.loads(output.stdout)
    return [first - start, steady, memory]


def compare_models() -> None:
    print("| Model | Figure | Ours | CPU back end |\n|---|---|--:|--:|")
    for name in "ResNet-50", "GPT-2":
        workload(name, "cpu")  # Fetches it.
        with tempfile.TemporaryDirectory() as cache:
            cold, warm, theirs = (figures(name, device, cache) for device in ("cuda", "cuda", "cpu"))
        print(f"| {name} | First result, cold cache, s | {cold[0]:.1f} | {theirs[0]:.1f} |")
        print(f"| {name} | First result, warm cache, s | {warm[0]:.1f} | {theirs[0]:.1f} |")
        ratio = theirs[1] / warm[1]
        print(f"| {name} | Steady, ms | {1000 * warm[1]:.0f} ({ratio:.2f}x) | {1000 * theirs[1]:.0f} |")
        print(
            f"| {name} | Peak memory, MiB | {warm[2]:.0f} ({cold[2]:.0f} cold) | {theirs[2]:.0f} |",
            flush=True,
        )


def convolve(x: torch.Tensor, w: torch.Tensor, stride: int) -> None:
    """Goes back too, if the operands ask for gradients."""
    axes = x.dim() - 2
    shape = [stride] * axes, [w.shape[2] // 2] * axes, [1] * axes, False, [0] * axes, x.shape[1] // w.shape[1]
    y = torch.convolution(x, w, None, *shape)
    if y.requires_grad:
        torch.autograd.grad(y, (x, w), y)
    if y.is_cuda:
        torch.cuda.synchronize()


def compare_layers() -> None:
    print(
        "| Input | Filters | Stride | Forward, ms | Ratio | Channels last | Ratio | With gradients | Ratio |"
    )
    print("|---|---|--:" + "|--:" * 6 + "|")
    for x_shape, w_shape, stride in CONVOLUTIONS:
        row = ["x".join(map(str, x_shape)), "x".join(map(str, w_shape)), str(stride)]
        for is_last, trains in (False, False), (True, False), (False, True):
            seconds = []
            for device in "cuda", "cpu":
                x, w = (torch.randn(each).to(device) for each in (x_shape, w_shape))
                if is_last:
                    x, w = (each.movedim(1, -1).contiguous().movedim(-1, 1) for each in (x, w))
                work = partial(convolve, x.requires_grad_(trains), w.requires_grad_(trains), stride)
                work()
                time.sleep(0.3)  # OpenMP's threads spin for this long after their work.
                seconds.append(median_seconds(work, 0.2))
            row += [f"{1000 * seconds[0]:.2f}", f"{seconds[1] / seconds[0]:.2f}"]
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {
        "measure": measure,
        "models": compare_models,
        "layers": compare_layers,
    }
    commands[sys.argv[1]](*sys.argv[2:])
