"""Under `anywarp run`, NVIDIA's compilers keep the PTX in what they make."""

import os
import shutil
import sys
import unittest
from pathlib import Path

from command import BUILD, FIXTURES, HOST_DEVICE, PTX, SUM, CommandTest

NVCC = Path(os.environ["TEST_NVCC"])
# There only if the toolkit, as it is laid out, cannot link with -dlto.
LINKING_NVCC = BUILD / "tests/cuda/language/toolkit/bin/nvcc"
NVRTC = Path(os.environ["TEST_NVRTC"]).resolve()
COMPILE = FIXTURES / "cli_compile_at_run_time"

# Loads each of its arguments, and compiles with the last.
LOAD_AND_COMPILE = """
import ctypes as c, sys
nvrtc = [c.CDLL(name) for name in sys.argv[1:]][-1]
program, size = c.c_void_p(), c.c_size_t()
nvrtc.nvrtcCreateProgram(c.byref(program), b'extern "C" __global__ void good(int*) {}', None, 0, None, None)
nvrtc.nvrtcCompileProgram(program, 1, (c.c_char_p * 1)(b"-arch=sm_86"))
nvrtc.nvrtcGetCUBINSize(program, c.byref(size))
nvrtc.nvrtcGetCUBIN(program, cubin := c.create_string_buffer(size.value))
open("cubin", "wb").write(cubin)
"""

# As CuPy does. 1 is CU_JIT_INPUT_PTX.
LINK = """
import ctypes as c
cuda, handle, cubin = c.CDLL("libcuda.so.1"), c.c_void_p(), open("cubin", "rb").read()
cuda.cuInit(0)
cuda.cuCtxCreate_v2(c.byref(handle), 0, 0)
cuda.cuLinkCreate_v2(0, None, None, c.byref(handle))
print(cuda.cuLinkAddData_v2(handle, 1, cubin, c.c_size_t(len(cubin)), None, 0, None, None))
"""


class CompilerTest(CommandTest):
    def keeps_ptx(self, *command: str | Path, device: str = HOST_DEVICE, **variables: str) -> bool:
        """Whether the file "cubin", which the command must write in silence, runs."""
        (self.folder / "cubin").unlink(missing_ok=True)
        self.assertEqual(self.output(self.anywarp("run", "-d", device, *command, **variables)), "")
        outcome = self.load((self.folder / "cubin").read_bytes(), "good")
        self.assertIn(outcome.stdout, ("ok\n", "CUDA_ERROR_NO_BINARY_FOR_GPU\n"), outcome.stderr)
        return outcome.stdout == "ok\n"


class Libraries(CompilerTest):
    def test_a_linked_program(self) -> None:
        for route, debug in ("nvrtc", "-G"), ("link", "-g"), ("link-lto", "-g"):
            for options in [], ["-lineinfo"], ["-Xptxas=-lineinfo"], [debug]:
                with self.subTest(route=route, options=options):
                    self.assertTrue(self.keeps_ptx(COMPILE, route, "cubin", *options))

    def test_native_changes_nothing(self) -> None:
        self.assertFalse(self.keeps_ptx(COMPILE, "nvrtc", "cubin", device="native"))

    def test_the_linker_takes_a_cubin_that_is_called_ptx(self) -> None:
        self.output(self.anywarp("run", COMPILE, "nvrtc", "cubin"))
        self.assertEqual(
            self.output(self.anywarp("run", "-d", HOST_DEVICE, sys.executable, "-c", LINK)), "0\n"
        )

    def test_a_bad_option_is_still_reported(self) -> None:
        ours, native = (
            self.anywarp("run", "-d", d, COMPILE, "nvrtc", "x", "-bad") for d in (HOST_DEVICE, "native")
        )
        self.assertIn("-bad", ours.stdout)
        self.assertEqual((ours.returncode, ours.stdout), (1, native.stdout))

    def test_every_way_of_loading(self) -> None:
        alias = self.folder / "libnvrtc.so"
        alias.symlink_to(NVRTC)
        soname = "libnvrtc.so.13"
        for names in (
            [soname, NVRTC],
            ["libnvrtc.so"],
            [NVRTC, soname],
            [alias, NVRTC, NVRTC],
            ["./libnvrtc.so"],
        ):
            with self.subTest(names):
                command = [sys.executable, "-c", LOAD_AND_COMPILE, *names]
                self.assertTrue(self.keeps_ptx(*command, LD_LIBRARY_PATH=str(NVRTC.parent)))

    def test_a_compiler_that_is_not_there_is_not_found(self) -> None:
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1])"
        for name, reason in ("libnvrtc.so.13", "No such file"), ("libnvJitLink.so.13", "too short"):
            self.file("libnvJitLink.so.13", "\x7fELF")
            self.assertIn(reason, self.anywarp("run", sys.executable, "-c", script, f"./{name}").stderr)

    def test_an_unknown_version_is_left_alone(self) -> None:
        path = shutil.copy(FIXTURES / "libcuda.so.1", self.folder / "libnvrtc.so.13")
        script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).cuDriverGetVersion"
        self.output(self.anywarp("run", sys.executable, "-c", script, path))


class Programs(CompilerTest):
    def test_ptxas(self) -> None:
        source = self.file("good.ptx", PTX[: PTX.index(".visible .entry hopper")].replace("90a", "86"))
        command = (NVCC.with_name("ptxas"), "-arch=sm_86", source, "-o", "cubin")
        for options in [], ["-lineinfo"], ["-lineinfo", "-suppress-debug-info"]:
            self.assertTrue(self.keeps_ptx(*command, *options), options)
        self.assertFalse(self.keeps_ptx(*command, device="native"))

    def test_native_builds(self) -> None:
        linker = LINKING_NVCC if LINKING_NVCC.exists() else NVCC
        source = Path(__file__).with_name("app.cu")
        run = ("run", "-d", HOST_DEVICE)
        for options in [], ["-dlto"]:
            with self.subTest(options):
                self.output(self.anywarp(*run, NVCC, "-arch=native", *options, "-c", source))
                self.output(self.anywarp(*run, linker, "-arch=native", *options, "app.o"))
                self.assertEqual(self.output(self.anywarp(*run, "./a.out")), SUM)

    def test_llama_cpp_is_told_not_to_fuse(self) -> None:
        name = "GGML_CUDA_DISABLE_FUSION"
        for device, given, expected in (
            (HOST_DEVICE, {}, "1\n"),
            (HOST_DEVICE, {name: ""}, ""),
            ("native", {}, ""),
        ):
            self.assertEqual(self.anywarp("run", "-d", device, "printenv", name, **given).stdout, expected)

    def test_the_driver_is_on_the_search_paths(self) -> None:
        ours = BUILD.resolve() / "lib/anywarp"
        for name in "LD_LIBRARY_PATH", "LIBRARY_PATH":
            for device, expected in (HOST_DEVICE, f":/first:{ours}\n"), ("native", ":/first\n"):
                nested = (self.command, "run", "-d", device, "printenv", name)
                self.assertEqual(self.output(self.anywarp("run", *nested, **{name: ":/first"})), expected)


if __name__ == "__main__":
    unittest.main()
