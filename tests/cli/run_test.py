"""`anywarp run`, and the kernel cache as a program meets it."""

import os
import shutil
import signal
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

from command import (
    ANYWARP,
    APP,
    BUILD,
    FIXTURES,
    HOST_DEVICE,
    NO_VULKAN,
    PTX,
    SUM,
    CommandTest,
    Result,
    needs_cpu,
)

PRINT_VERSION = FIXTURES / "cli_print_version"
OURS, DECOY = "13000\n", "1\n"
REFUSED = 125


class Launching(CommandTest):
    def test_runs_a_cuda_program_on_each_device(self) -> None:
        for device in (HOST_DEVICE, "vulkan", "LLVMpipe", "interpreter:64", f"{HOST_DEVICE},vulkan:0"):
            with self.subTest(device):
                self.assertEqual(self.output(self.anywarp("run", "--device", device, "--", APP)), SUM)

    @needs_cpu
    def test_the_default_needs_no_vulkan(self) -> None:
        self.assertEqual(self.output(self.anywarp("run", APP, **NO_VULKAN)), SUM)

    def test_the_option_overrides_the_variable(self) -> None:
        result = self.anywarp(
            "run", "--device=interpreter:8", "printenv", "ANYWARP_DEVICE", ANYWARP_DEVICE="tpu"
        )
        self.assertEqual(self.output(result), "interpreter:8\n")

    def test_arguments_arrive_unchanged(self) -> None:
        words = ["", "a b", "--", "--help", "--device", "[a,b]", "++", "devices", "é", "-d"]
        for start in (["--"], [], ["-d", "interpreter"], ["-d", "interpreter", "--"]):
            result = self.anywarp("run", *start, "printf", "%s\n", *words)
            self.assertEqual(self.output(result).splitlines(), words)

    def test_streams_and_exit_status_pass_through(self) -> None:
        result = self.anywarp("run", "--", "sh", "-c", "cat; echo problem >&2; exit 42", stdin="input")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (42, "input", "problem\n"))

    def test_signals_pass_through(self) -> None:
        self.assertEqual(self.anywarp("run", "sh", "-c", "kill -KILL $$").returncode, -signal.SIGKILL)
        script = "trap 'exit 7' TERM; echo ready; while :; do :; done"
        command = [str(ANYWARP), "run", "-d", "vulkan", "sh", "-c", script]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as process:
            self.addCleanup(process.kill)
            assert process.stdout is not None
            self.assertEqual(process.stdout.readline(), b"ready\n")
            process.terminate()
            self.assertEqual(process.wait(), 7)

    def test_checking_a_device_leaves_no_trace_in_the_program(self) -> None:
        programs = (
            ["ls", "/proc/self/fd"],
            ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
            ["sh", "-c", "echo $ANYWARP_LOG"],
        )
        for index, program in enumerate(programs):
            checked = self.anywarp("run", "-d", "vulkan", *program, ANYWARP_CACHE=f"cold{index}")
            self.assertEqual(self.output(checked), self.output(self.anywarp("run", "-d", "native", *program)))

    def test_a_program_that_cannot_start_gives_a_shells_status(self) -> None:
        self.assert_fails(self.anywarp("run", "--", "./missing"), 127, "./missing")
        script = self.file("not-on-the-path", "#!/bin/sh\n")
        self.assert_fails(self.anywarp("run", "--", script), 126, "Permission denied")
        script.chmod(0o700)
        self.assert_fails(self.anywarp("run", "--", script.name), 127, f"write ./{script.name}")


class Redirection(CommandTest):
    def test_wins_over_rpath_unless_native(self) -> None:
        self.assertEqual(self.output(self.anywarp("run", PRINT_VERSION)), OURS)
        self.assertEqual(self.output(self.anywarp("run", "--device", "native", PRINT_VERSION)), DECOY)

    def test_wins_over_dlopen_by_file_name_alone(self) -> None:
        script = (
            "import ctypes, sys; version = ctypes.c_int();"
            "ctypes.CDLL(sys.argv[1]).cuDriverGetVersion(ctypes.byref(version)); print(version.value)"
        )
        names = {"libcuda.so": OURS, "libcuda.so.580.65": OURS, "libcudart.so": DECOY, "mylibcuda.so": DECOY}
        for name, expected in names.items():
            path = shutil.copy(FIXTURES / "libcuda.so.1", self.folder / name)
            self.assertEqual(
                self.output(self.anywarp("run", sys.executable, "-c", script, path)), expected, name
            )

    def test_wins_over_a_library_beside_the_program(self) -> None:
        # NVIDIA's own, where the toolkit has its stub of the driver. The runtime would find it by a search.
        stub = os.environ["TEST_DRIVER_STUB"]
        shutil.copy(stub if os.path.exists(stub) else FIXTURES / "libcuda.so.1", self.folder / "libcuda.so.1")
        beside = {"LD_LIBRARY_PATH": str(self.folder)}
        self.assertEqual(self.anywarp("run", "-d", "native", APP, **beside).returncode, 3)
        self.assertEqual(self.output(self.anywarp("run", "-d", HOST_DEVICE, APP, **beside)), SUM)
        preloaded = self.anywarp("run", "-d", HOST_DEVICE, APP, LD_PRELOAD=f"{self.folder}/libcuda.so.1")
        self.assertEqual(self.output(preloaded), SUM)

    def test_reaches_children_and_nests(self) -> None:
        self.assertEqual(self.output(self.anywarp("run", "sh", "-c", '"$0"; true', PRINT_VERSION)), OURS)
        self.assertEqual(
            self.output(self.anywarp("run", ANYWARP, "run", "-d", "native", PRINT_VERSION)), DECOY
        )
        self.assertNotIn(":", self.output(self.anywarp("run", ANYWARP, "run", "printenv", "LD_AUDIT")))

    def test_keeps_the_users_audit_library(self) -> None:
        result = self.anywarp("run", PRINT_VERSION, LD_AUDIT=str(FIXTURES / "libcli_auditor.so"))
        self.assertEqual((result.stdout, result.stderr), (OURS, "audited\n" * 2))

    def test_an_installation_can_be_moved(self) -> None:
        install = [os.environ["TEST_CMAKE"], "--install", str(BUILD), "--prefix", f"{self.folder}/prefix"]
        subprocess.run(install, check=True, capture_output=True)
        moved = (self.folder / "prefix").rename(self.folder / "größer place")
        self.command = self.folder / "link"
        self.command.symlink_to(moved / "bin/anywarp")
        self.assertEqual(self.output(self.anywarp("run", "-d", HOST_DEVICE, APP)), SUM)
        self.assertIn(str(moved), self.output(self.anywarp("run", "printenv", "LD_AUDIT")))

        moved = moved.rename(self.folder / "a:b")
        self.command = moved / "bin/anywarp"
        self.assertEqual(self.output(self.anywarp("run", "-d", HOST_DEVICE, APP)), SUM)
        self.assert_fails(self.anywarp("run", APP, ANYWARP_CACHE=f"{moved}/cache"), REFUSED, "no colon")
        (moved / "lib/anywarp/libcuda.so.1").unlink()
        self.assert_fails(self.anywarp("run", APP), REFUSED, "libcuda.so.1", "reinstall")


class BadInput(CommandTest):
    def refused(self, *options: str, **variables: str) -> Result:
        return self.anywarp("run", *options, "--", "echo", "started", **variables)

    def test_unknown_device(self) -> None:
        for _ in range(2):
            self.assert_fails(self.refused("--device", "tpu"), REFUSED, '"tpu"', "cpu", "llvmpipe")
        self.assert_fails(self.refused(ANYWARP_DEVICE="vulkan:9"), REFUSED, '"vulkan:9"')
        self.assert_fails(self.refused("--device", "interpreter:0"), REFUSED, "lanes")
        self.assert_fails(self.refused("--device", ""), REFUSED, "empty")

    def test_no_vulkan_driver(self) -> None:
        self.assertEqual(self.output(self.refused("--device", "vulkan")), "started\n")
        self.assert_fails(self.refused("--device", "vulkan", **NO_VULKAN), REFUSED, "Vulkan", "nstall")

    def test_bad_settings_and_options(self) -> None:
        result = self.refused(ANYWARP_LOG="loud", ANYWARP_EXACT_MATH="yes")
        self.assert_fails(result, REFUSED, 'ANYWARP_LOG is "loud"', "ANYWARP_EXACT_MATH")
        self.assert_fails(self.refused("--devise=cpu"), REFUSED, "--devise", "anywarp run --help")
        for options in ([], ["--"], ["--device", "cpu"]):
            self.assert_fails(self.anywarp("run", *options), REFUSED, "PROGRAM")
        self.assert_fails(self.anywarp("run", "--device"), REFUSED, "--device")

    def test_binary_without_ptx(self) -> None:
        result = self.anywarp("run", "-d", HOST_DEVICE, FIXTURES / "app-without-ptx")
        phrases = ("app-without-ptx", "sm_86 but no PTX", "scale<3>", "-gencode")
        self.assert_fails(result, 3, *phrases, output="cudaErrorNoKernelImageForDevice\n")

    def test_malformed_ptx(self) -> None:
        result = self.load(PTX.replace("[%out]", "[%out"), "good")
        self.assert_fails(result, 3, "7", output="CUDA_ERROR_INVALID_PTX\n")

    def test_malformed_fatbin(self) -> None:
        result = self.load(bytes.fromhex("50ed55ba01001000 4000000000000000") + bytes(64), "good")
        self.assert_fails(result, 3, "fatbin", output="CUDA_ERROR_INVALID_IMAGE\n")

    def test_an_instruction_that_cannot_run_fails_its_kernel_alone(self) -> None:
        self.assert_fails(self.load(PTX, "hopper"), 3, "hopper", "wgmma", output="CUDA_ERROR_NOT_SUPPORTED\n")
        self.assertEqual(self.output(self.load(PTX, "good")), "ok\n")


class KernelCache(CommandTest):
    def compiles(self, device: str = "vulkan", **variables: str) -> bool:
        result = self.anywarp("run", "-d", device, APP, ANYWARP_LOG="debug", **variables)
        self.assertEqual(result.stdout, SUM, result.stderr)
        return "parsing and lowering" in result.stderr

    def test_a_warm_run_parses_no_kernel(self) -> None:
        self.assertEqual([self.compiles(), self.compiles()], [True, False])

    @needs_cpu
    def test_the_key_covers_the_device(self) -> None:
        self.assertEqual([self.compiles(), self.compiles("cpu"), self.compiles("cpu")], [True, True, False])

    def test_the_key_covers_the_settings(self) -> None:
        self.compiles()
        self.assertTrue(self.compiles(ANYWARP_EXACT_MATH="1"))
        self.assertTrue(self.compiles(ANYWARP_DEBUG="validate"))

    def test_the_key_covers_the_build(self) -> None:
        self.compiles()
        for part in ("bin", "lib/anywarp"):
            ignore = shutil.ignore_patterns("libcuda.so")
            shutil.copytree(BUILD / part, self.folder / part, ignore=ignore)
        self.command = self.folder / "bin/anywarp"
        self.assertFalse(self.compiles())

        library = self.folder / "lib/anywarp/libcuda.so.1"
        contents = bytearray(library.read_bytes())
        contents[contents.index(b"\3\0\0\0GNU\0") + 8] ^= 1
        library.write_bytes(contents)
        self.assertTrue(self.compiles())

    def test_torn_entries_are_compiled_again(self) -> None:
        self.compiles()
        for entry in (self.folder / "cache").glob("*/*"):
            os.truncate(entry, entry.stat().st_size // 2)
        self.assertEqual([self.compiles(), self.compiles()], [True, False])

    def test_programs_share_a_cold_cache(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(
                lambda device: self.anywarp("run", "-d", device, APP), [HOST_DEVICE, "vulkan"] * 2
            )
        self.assertEqual([self.output(result) for result in results], [SUM] * 4)

    def test_an_unwritable_cache_is_reported_once(self) -> None:
        cache = self.file("in the way", "") / "cache"
        for device in (HOST_DEVICE, "vulkan"):
            result = self.anywarp("run", "-d", device, APP, ANYWARP_CACHE=str(cache))
            self.assert_fails(result, 0, str(cache), "ANYWARP_CACHE", output=SUM)
            self.assertEqual(result.stderr.count("anywarp: "), 1, result.stderr)

    def test_the_default_folder_is_the_users(self) -> None:
        self.compiles(ANYWARP_CACHE="", XDG_CACHE_HOME="", HOME=str(self.folder))
        self.assertTrue(any((self.folder / ".cache/anywarp").iterdir()))
        self.compiles(ANYWARP_CACHE="", XDG_CACHE_HOME=str(self.folder / "xdg"))
        self.assertTrue(any((self.folder / "xdg/anywarp").iterdir()))


if __name__ == "__main__":
    unittest.main()
