# conda: python=3.12 pip llama.cpp=8224=cpu*
# pip: numpy scipy
"""Times products and llama.cpp's CUDA build beside llama.cpp's own back ends, which this package holds.

llama_speed.py gemm, or llama_speed.py CUDA_BUILD MODEL..., under `anywarp run`.
"""

import ctypes as c
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from libraries import Case, Contest, OnDevice, blas, check, driver, handle, numbers, report
from numpy.typing import NDArray

# Of C, and then the depth. Both operands lie along the depth, which is the one layout that ggml has.
PRODUCTS = [
    (64, 64, 64),
    (256, 256, 256),
    (512, 512, 512),
    (1536, 128, 576),
    (2048, 8, 2048),
    (2048, 1, 2048),
]


class Settings(c.Structure):
    _fields_ = (("bytes", c.c_size_t), ("memory", c.c_void_p), ("allocates_later", c.c_bool))


def ggml(name: str, *arguments: object) -> c.c_void_p:
    function = c.CDLL(f"{sys.prefix}/lib/libggml-vulkan.so")["ggml_" + name]
    function.restype = c.c_void_p
    return c.c_void_p(function(*(c.c_int64(each) if isinstance(each, int) else each for each in arguments)))


def check_devices() -> None:
    """A machine may have several Vulkan drivers, and each side makes its own choice."""
    ours, theirs = c.create_string_buffer(256), c.create_string_buffer(256)
    check(driver.cuDeviceGetName(ours, len(ours), 0))
    ggml("backend_vk_get_device_count")  # Makes its instance.
    ggml("backend_vk_get_device_description", 0, theirs, len(theirs))
    if ours.value != theirs.value:
        raise SystemExit(
            f"we have {ours.value!r} and the peer {theirs.value!r}. Set GGML_VK_VISIBLE_DEVICES."
        )


def product(backend: c.c_void_p, dtype: str, m: int, n: int, k: int) -> Contest:
    """Sums are single precision on both sides. ggml rounds its operands to halves, so they start as such."""
    a, b, result = (
        OnDevice(numbers("f2", m, k).astype(dtype)),
        OnDevice(numbers("f2", n, k).astype(dtype)),
        OnDevice(np.zeros(m * n, "f4")),
    )
    code, one, zero = 2 * (dtype == "f2"), c.byref(c.c_float(1)), c.byref(c.c_float(0))
    ours = partial(blas.cublasSgemmEx, handle, 1, 0, m, n, k, one, a, code, k, b, code, k, zero, result, 0, m)
    context = ggml("init", Settings(1 << 20, None, True))
    operands = [ggml("new_tensor_2d", context, code // 2, k, rows) for rows in (m, n)]
    node, graph = ggml("mul_mat", context, *operands), ggml("new_graph", context)
    ggml("mul_mat_set_prec", node, 10)
    ggml("build_forward_expand", graph, node)
    ggml("backend_alloc_ctx_tensors", context, backend)
    for tensor, values in zip(operands, (a.host, b.host), strict=True):
        ggml("backend_tensor_set", tensor, values.ctypes, 0, values.nbytes)

    def theirs() -> NDArray[Any]:
        ggml("backend_graph_compute", backend, graph)
        return result.host

    theirs()
    ggml("backend_tensor_get", node, result.host.ctypes, 0, result.host.nbytes)
    return ours, result, theirs


def tokens_a_second(build: Path, model: str) -> list[float]:
    options = ["-m", model, "-p", "128", "-n", "8", "-r", "2", "-fa", "0", "-o", "json"]
    output = subprocess.run([build / "bin/llama-bench", *options], capture_output=True, check=True).stdout
    return [each["avg_ts"] for each in json.loads(output)]


def compare_models(cuda_build: Path, models: list[str]) -> None:
    print("| Model | Ours, tokens/s | Peer, tokens/s | Ratio |\n|---|--:|--:|--:|")
    for model in models:
        rates = (tokens_a_second(build, model) for build in (cuda_build, Path(sys.prefix)))
        for stage, ours, theirs in zip(("prompt", "generation"), *rates, strict=True):
            print(
                f"| {Path(model).stem}, {stage} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |",
                flush=True,
            )


def compare_products() -> None:
    vulkan = ggml("backend_vk_init", 0)
    report(
        Case(f"gemm {name} {m}x{n}x{k}", partial(product, vulkan, dtype, m, n, k))
        for name, dtype in (("f32", "f4"), ("f16", "f2"))
        for m, n, k in PRODUCTS
    )


if __name__ == "__main__":
    if os.environ["GGML_VK_VISIBLE_DEVICES"]:
        check_devices()
    if sys.argv[1] == "gemm":
        compare_products()
    else:
        compare_models(Path(sys.argv[1]), sys.argv[2:])
