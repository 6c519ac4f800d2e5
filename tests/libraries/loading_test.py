"""How programs find the maths libraries, and what befalls a program that misuses them."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from support import LibraryTest, ours_only

FOLDER = Path(os.environ["TEST_ANYWARP"]).parents[1] / "lib/anywarp"
SONAMES = {
    "cublas": (13, 12),
    "cublasLt": (13, 12),
    "cufft": (12, 11),
    "curand": (10,),
    "cusolver": (12, 11),
    "cusparse": (12,),
}
START = """
import ctypes as c, numpy as np
from blas import run
from support import *
"""


def python(script, *arguments):
    command = [os.environ["TEST_ANYWARP"], "run", "--", sys.executable, "-B", "-c", script, *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    return subprocess.run(
        command,
        env=environment,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )


def exports(file):
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", FOLDER / file], capture_output=True, text=True, check=True
    )
    return re.findall(r" [TWi] (\S+)", listing.stdout)


@ours_only
class Loading(LibraryTest):
    def test_every_name_for_a_library_gets_ours(self):
        script = """
import ctypes as c, sys
for name, prefix in zip(sys.argv[1::2], sys.argv[2::2]):
    getattr(c.CDLL(name), prefix + "GetProperty")(0, c.byref(major := c.c_int()))
    print(major.value)
"""
        arguments, expected = [], []
        for prefix, majors in SONAMES.items():
            arguments += [f"lib{prefix}.so", prefix]
            expected.append(majors[0])
            for major in majors:
                arguments += [
                    f"lib{prefix}.so.{major}",
                    prefix,
                    f"/no/such/folder/lib{prefix}.so.{major}.1.2",
                    prefix,
                ]
                expected += [major] * 2
        self.assertEqual(python(script, *arguments).stdout.split(), list(map(str, expected)))

    def test_other_versions_and_names_are_left_alone(self):
        for name in "libcublas.so.1", "libcublas.so.130", "libcublas", "libcufftw.so.12":
            self.assertIn(
                "No such file", python(f"import ctypes; ctypes.CDLL('/no/such/folder/{name}')").stderr
            )

    def test_symbols_have_the_soname_as_their_version_and_nothing_else_shows(self):
        for prefix, majors in SONAMES.items():
            for soname in (f"lib{prefix}.so.{major}" for major in majors):
                strays = [
                    each for each in exports(soname) if not re.fullmatch(rf"{prefix}\w+@@{soname}", each)
                ]
                self.assertEqual(strays, [])
        self.assertEqual([each for each in exports("libanywarp-maths.so") if "7anywarp" not in each], [])

    def test_a_function_that_is_not_built_says_so(self):
        result = python("import ctypes; print(ctypes.CDLL('libcusparse.so.12').cusparseSbsrmm(None))")
        self.assertEqual(result.stdout, "10\n")
        self.assertIn("cusparseSbsrmm is not built", result.stderr)

    def test_a_device_reset_between_calls(self):
        script = """
for _ in range(2):
    x, result = Device(np.ones(99999, F32)), nans(F32)
    run("Sasum", 99999, x, 1, result)
    del x
    print(result)
    cuda("cuDevicePrimaryCtxReset_v2", 0)
    cuda_made("cuDevicePrimaryCtxRetain", 0)
"""
        result = python(START + script)
        self.assertEqual((result.stdout, result.stderr), ("99999.0\n" * 2, ""))

    def test_threads_without_a_context_and_an_exit_with_work_in_flight(self):
        script = """
from concurrent.futures import ThreadPoolExecutor
from blas import blas
a = numbers(F32, 96, 96)
da, results = Device(a), [zeros(F32, 96, 96) for _ in range(8)]
def square(into):
    blas.SetStream(own := made_by(blas.Create), cuda_made("cuStreamCreate", 0))
    for _ in range(3):
        blas.Sgemm(own, N, N, 96, 96, 96, 1, da, 96, da, 96, 1, into, 96)
list(ThreadPoolExecutor(8).map(square, results))
for each in results:
    assert_close(each.get(), 3 * exact(a) @ a)
Device.__del__ = lambda self: None
square(results[0])
"""
        result = python(START + script)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    @unittest.skipUnless(os.environ.get("ANYWARP_DEVICE") == "cpu", "a fault can leave a real GPU unusable")
    def test_a_bad_pointer_is_a_sticky_error(self):
        script = """
nowhere = c.byref(c.c_int.from_address(4096))
run("Sgemm", N, N, 200, 200, 200, 1, nowhere, 200, x := zeros(F32, 200, 200), 200, 0, x, 200)
print(driver.cuCtxSynchronize())
"""
        result = python(START + script)
        self.assertEqual((result.returncode, result.stdout), (0, "700\n"))
        self.assertIn("a maths library reached 0x1", result.stderr)


if __name__ == "__main__":
    unittest.main()
