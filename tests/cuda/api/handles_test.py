"""Passes null, stale and wrong-kind handles to every function of cuda.h that takes one.

usage: handles_test.py CUDA_H ABSENT_LIST. The other arguments are live handles, zeroed buffers and zeros.
"""

import ctypes
import re
import sys
import unittest
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

HEADER = Path(sys.argv[1]).read_text()
ABSENT = set(re.findall(r'not_supported\("(\w+)"', Path(sys.argv[2]).read_text()))
RESULTS = {int(number): name for name, number in re.findall(r"\b(CUDA_ERROR_\w+) += (\d+)", HEADER)}
SYMBOLS = dict(re.findall(r"#define (cu\w+) +(?:__CUDA_API_PT\w+\()?(cu\w+)", HEADER))
PTX = b".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }"

cuda = ctypes.CDLL("libcuda.so.1")
CALLBACK = ctypes.CFUNCTYPE(None)(lambda: None)


def made(function, *arguments):
    handle = c_void_p()
    assert getattr(cuda, SYMBOLS.get(function, function))(byref(handle), *arguments) == 0, function
    return handle


def words(*values):
    return (c_uint64 * 16)(*values)


def create_context():
    context = made("cuCtxCreate", None, 0, 0)
    cuda.cuCtxPopCurrent_v2(None)
    return context


def make_all():
    """A live handle of each type, with the call that makes it stale."""
    module = made("cuModuleLoadData", PTX)
    library = made("cuLibraryLoadData", PTX, None, None, 0, None, None, 0)
    graph = made("cuGraphCreate", 0)
    array = words(4, 4, 0, 1 | 1 << 32)
    on_device = words(1, 1)
    link = c_void_p()
    assert cuda.cuLinkCreate_v2(0, None, None, byref(link)) == 0
    return {
        "CUcontext": (create_context(), "cuCtxDestroy"),
        "CUstream": (made("cuStreamCreate", 0), "cuStreamDestroy"),
        "CUevent": (made("cuEventCreate", 0), "cuEventDestroy"),
        "CUfunction": (made("cuModuleGetFunction", module, b"k"), None),
        "CUmodule": (module, "cuModuleUnload"),
        "CUkernel": (made("cuLibraryGetKernel", library, b"k"), None),
        "CUlibrary": (library, "cuLibraryUnload"),
        "CUlinkState": (link, "cuLinkDestroy"),
        "CUgraphNode": (made("cuGraphAddEmptyNode", graph, None, c_size_t(0)), None),
        "CUgraphExec": (made("cuGraphInstantiateWithFlags", graph, c_uint64(0)), "cuGraphExecDestroy"),
        "CUgraph": (graph, "cuGraphDestroy"),
        "CUarray": (made("cuArray3DCreate", array), "cuArrayDestroy"),
        "CUmipmappedArray": (made("cuMipmappedArrayCreate", array, 1), "cuMipmappedArrayDestroy"),
        "CUtexref": (made("cuTexRefCreate"), "cuTexRefDestroy"),
        "CUmemoryPool": (made("cuMemPoolCreate", on_device), "cuMemPoolDestroy"),
        "CUmemGenericAllocationHandle": (
            made("cuMemCreate", c_size_t(2 << 20), on_device, c_uint64(0)),
            "cuMemRelease",
        ),
        "CUuserObject": (made("cuUserObjectCreate", None, CALLBACK, 1, 1), "cuUserObjectRelease"),
    }


def make_stale():
    handles = make_all()
    for handle, destroy in handles.values():
        if destroy:
            assert getattr(cuda, SYMBOLS.get(destroy, destroy))(handle, 1) == 0, destroy
    return {kind: handle for kind, (handle, _) in handles.items()}


def declarations():
    """Each function's symbol, the types of its parameters, and the errors that its comment lists."""
    public = HEADER[: HEADER.index("CUDA API versioning support", HEADER.index("cuGetExportTable"))]
    pattern = r"/\*\*((?:(?!\*/).)*)\*/\s*(?:__CUDA_DEPRECATED )?CUresult CUDAAPI (cu\w+)\(([^)]*)\)"
    for comment, name, parameters in re.findall(pattern, public, re.DOTALL):
        types = [re.sub(r"\bconst\b|\w+\s*$|\s", "", each) for each in parameters.split(",")]
        yield SYMBOLS.get(name, name), types, set(re.findall(r"CUDA_ERROR_\w+", comment))


def error_of(kind):
    """What CUresult's own documentation gives for such a handle. Many functions' comments leave it out."""
    if kind == "CUcontext":
        return "CUDA_ERROR_INVALID_CONTEXT"
    is_value = re.match("CUgraph|CUtexref|CUmem|CUuser", kind)
    return "CUDA_ERROR_INVALID_VALUE" if is_value else "CUDA_ERROR_INVALID_HANDLE"


# What it may give instead, if the function's comment lists it.
ERRORS = {"CUDA_ERROR_INVALID_HANDLE", "CUDA_ERROR_INVALID_VALUE", "CUDA_ERROR_INVALID_CONTEXT"}
# Null means a default here.
NULLABLE = {"CUstream"}
CURRENT_CONTEXT = re.compile(r"cuCtx(SetCurrent|GetDevice|GetId|Synchronize|GetApiVersion)|cuGraph")


class Handles(unittest.TestCase):
    def test_bad_ones_give_a_documented_error(self):
        cuda.cuInit(0)
        made("cuCtxCreate", None, 0, 0)
        live = {kind: handle for kind, (handle, _) in make_all().items()}
        stale = make_stale()
        calls = 0
        problems = set()
        for symbol, types, documented in declarations():
            for index, kind in enumerate(types):
                if kind not in live or symbol in ABSENT:
                    continue
                bad = [stale[kind], live["CUevent" if kind != "CUevent" else "CUstream"], c_void_p(0x1234)]
                if kind not in NULLABLE and not (kind == "CUcontext" and CURRENT_CONTEXT.match(symbol)):
                    bad.append(c_void_p())
                for handle in bad:
                    arguments = [self.plain(each, live) for each in types]
                    arguments[index] = handle
                    result = RESULTS.get(getattr(cuda, symbol)(*arguments), "success")
                    calls += 1
                    if result not in ERRORS & documented | {error_of(kind)}:
                        problems.add(f"{symbol} with a bad {kind} gave {result}")
        self.assertFalse(problems, "\n".join(sorted(problems)))
        self.assertGreater(calls, 1000)
        print(calls, "calls")

    @staticmethod
    def plain(kind, live):
        if kind in live:
            return live[kind]
        if kind.endswith("*") or "Fn" in kind or "Callback" in kind or "B2D" in kind:
            return ctypes.create_string_buffer(1024)
        return c_uint64(0)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
