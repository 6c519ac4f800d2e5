"""anywarp.exe under Wine. ctest sets the TEST_* variables."""

import json
import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TEST_BUILD"])
FIXTURES = BUILD / "tests/windows"
WINE = os.environ["TEST_WINE"]
RUNTIMES = Path(os.environ["TEST_RUNTIMES"])
RUNTIME_12 = RUNTIMES / "cuda_runtime/bin/cudart64_12.dll"
RUNTIME_13 = RUNTIMES / "cu13/bin/x86_64/cudart64_13.dll"
DRIVE = Path(os.environ["WINEPREFIX"], "drive_c")
SYSTEM32_ONLY, OWN_FOLDER_AND_SYSTEM32 = "0x800", "0x900"
OURS = "13000;12;-Xptxas=-lineinfo;"
SUM = "6048\n"


def windows(path):
    return "Z:" + str(path).replace("/", "\\") if isinstance(path, Path) else path


class WineTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = BUILD / "bin/anywarp.exe"
        self.environment = {name: value for name, value in os.environ.items() if "ANYWARP_" not in name}
        self.environment |= {"ANYWARP_CACHE": windows(self.folder / "cache"), "LC_ALL": "C.UTF-8"}
        self.probe = self.copy("probe.exe")

    def copy(self, fixture, name=None):
        path = self.folder / (name or Path(fixture).name)
        path.parent.mkdir(exist_ok=True)
        return Path(shutil.copy(FIXTURES / fixture, path))

    def wine(self, *arguments, stdin="", **variables):
        result = subprocess.run(
            [WINE, *map(windows, arguments)],
            env=self.environment | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=30,
            check=False,
        )
        # Wine may complain of a thread that it ends with the process.
        result.stderr = re.sub(r"wine client error:.*\n", "", result.stderr)
        return result

    def anywarp(self, *arguments, **options):
        return self.wine(self.command, *arguments, **options)

    def output(self, *arguments, **options):
        result = self.anywarp(*arguments, **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def assert_fails(self, result, status, *phrases):
        self.assertEqual(result.returncode, status, result.stderr)
        for phrase in ("anywarp: ", *phrases):
            self.assertIn(phrase, result.stderr)

    def app(self):
        self.copy(RUNTIME_12)
        self.copy(RUNTIME_13)
        return self.copy("app.exe")


class Redirection(WineTest):
    def setUp(self):
        super().setUp()
        for name in ("nvcuda.dll", "nvml.dll", "cublas64_12.dll", "nvrtc64_120_0.dll"):
            self.copy("decoy.dll", name)

    def test_each_way_of_loading(self):
        for flags, name in (
            ("0", "nvcuda.dll"),
            ("0", "NVCUDA"),
            (SYSTEM32_ONLY, "nvcuda.dll"),
            ("0", r"C:\Windows\System32\nvcuda.dll"),
            ("8", self.folder / "cublas64_12.dll"),
            ("0", "C:/Program Files/NVIDIA Corporation/NVSMI/nvml.dll"),
            (SYSTEM32_ONLY, "cudnn_ops64_9.dll"),
        ):
            with self.subTest(name):
                found = self.output("run", self.probe, "load", flags, name)
                stem = Path(windows(name).replace("\\", "/")).stem.lower()
                self.assertEqual(found, windows(BUILD / "lib/anywarp" / stem) + ".dll\n")

    def test_other_libraries_are_left_alone(self):
        other = self.copy("decoy.dll", "cublas64_11.dll")
        self.assertEqual(self.output("run", self.probe, "load", "0", other.name), windows(other) + "\n")

    def test_imports_of_a_program_and_of_its_plugin(self):
        program, plugin = self.copy("importer.exe"), self.copy("plugin.dll")
        self.assertEqual(self.wine(program).stdout, "0;0;")
        self.assertEqual(self.output("run", program), OURS)
        self.assertIn(OURS, self.output("run", self.probe, "load", OWN_FOLDER_AND_SYSTEM32, plugin))

    def test_descendants(self):
        self.copy("importer.exe")
        self.assertEqual(self.output("run", self.probe, "spawn", 'probe spawn "cmd /c importer"'), OURS)

    def test_a_batch_file(self):
        self.copy("importer.exe")
        (self.folder / "go.bat").write_bytes(b"@importer\r\n")
        self.assertEqual(self.output("run", "go.bat"), OURS)

    def test_runs_within_runs(self):
        program = self.copy("importer.exe")
        self.assertEqual(self.output("run", self.command, "run", program), OURS)
        self.assertEqual(self.output("run", self.command, "run", "--device", "native", program), "0;0;")

    def test_compilers_keep_ptx(self):
        compiled = self.output("run", self.probe, "compile", "nvrtc64_120_0.dll")
        self.assertEqual(compiled, "-arch=sm_86;-Xptxas=-lineinfo;")
        self.copy("probe.exe", "ptxas.exe")
        for given, expected in (
            ('"a b.ptx" -suppress-debug-info', "a b.ptx\n-lineinfo\n"),
            ("a.ptx -g", "a.ptx\n-g\n"),
        ):
            self.assertEqual(self.output("run", self.probe, "spawn", "ptxas " + given), expected)

    def test_an_installation_in_any_folder(self):
        moved = self.folder / "größer 程序 (1)"
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, moved / part, ignore=shutil.ignore_patterns("LLVM*", "*.a"))
        self.command = moved / "bin/anywarp.exe"
        self.assertEqual(self.output("run", self.copy("importer.exe")), OURS)
        (moved / "lib/anywarp/nvml.dll").unlink()
        self.assert_fails(self.anywarp("run", self.probe), 125, "程序", "nvml.dll", "reinstall")


class Passing(WineTest):
    def test_arguments(self):
        arguments = ["a b", "", 'say "hi"', "end\\", "größer 程序 🙂", "*.exe", "--help", "[a,b]"]
        program = self.copy("probe.exe", "ü 程/pro be.exe")
        printed = self.output("run", "-d", "interpreter", "--", program, *arguments)
        self.assertEqual(printed.splitlines(), arguments)

    def test_the_command_line_is_kept_as_typed(self):
        typed = 'probe  line /x:"a b"""c\\\\" d\\"'
        result = self.wine(self.probe, "spawn", f'"{windows(self.command)}" run -d "interpreter" {typed}')
        self.assertEqual(result.stdout, typed + "\n")

    def test_streams_and_status(self):
        result = self.anywarp("run", self.probe, "echo", stdin="größer\n\x1a.")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "größer\n\x1a.", "errors"))
        self.assertEqual(self.anywarp("run", self.probe, "exit", "7").returncode, 7)
        line = f"{windows(self.command)} run probe exit 0xc0000005 & echo !errorlevel!"
        self.assertEqual(self.wine("cmd", "/v:on", "/c", line).stdout.strip(), str(0xC0000005 - 2**32))

    def test_ctrl_c_is_the_programs_to_answer(self):
        process, terminal = pty.fork()
        if process == 0:
            os.execve(WINE, [WINE, self.command, "run", windows(self.probe), "wait"], self.environment)
        shown = b""
        while b"@" not in shown:
            self.assertTrue(select.select([terminal], [], [], 20)[0], shown)
            shown += os.read(terminal, 4096)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]), 42)
        os.close(terminal)


class Refusals(WineTest):
    def test_a_missing_program(self):
        self.assert_fails(self.anywarp("run", "größer"), 127, "cannot run größer: there is no such program")

    def test_a_32_bit_program(self):
        self.assert_fails(self.anywarp("run", self.copy("small.exe")), 126, "32-bit", "64-bit build")

    def test_a_file_that_is_no_program(self):
        (self.folder / "page.exe").write_text("<html>")
        self.assert_fails(self.anywarp("run", "page.exe"), 126, "not a program")

    def test_no_vulkan_driver(self):
        result = self.anywarp("run", "-d", "vulkan", self.probe, VK_ICD_FILENAMES="/no/such/driver.json")
        self.assert_fails(result, 125, "Install your GPU's Vulkan driver")
        result = self.anywarp("run", "-d", "vulkan", self.probe, WINEDLLOVERRIDES="winedbg.exe=d;vulkan-1=")
        self.assert_fails(result, 125, "no Vulkan loader", "Install your GPU's Vulkan driver")


class Running(WineTest):
    def test_nvidias_runtimes(self):
        self.copy(RUNTIME_12)
        for runtime in (RUNTIME_12, RUNTIME_13):
            with self.subTest(runtime.name):
                self.assertEqual(
                    self.output("run", "-d", "vulkan", self.probe, "runtime", runtime), "abababab\n"
                )

    def test_the_runtime_that_nvcc_13_links(self):
        program = self.copy("hybrid.exe")
        self.assert_fails(self.anywarp("run", "-d", "vulkan", program), 3, "cudart64_12.dll", "pip install")
        self.assertEqual(
            self.output("run", "-d", "vulkan", program, WINEPATH=windows(RUNTIME_12.parent)), SUM
        )
        self.copy(RUNTIME_12)
        self.assertEqual(self.output("run", "-d", "vulkan", program), SUM)

    @unittest.skipIf((BUILD / "lib/anywarp/support/LLVM-C.dll").exists(), "this build has LLVM")
    def test_the_cpu_without_llvm(self):
        result = self.anywarp("run", self.app())
        self.assertEqual((result.returncode, result.stdout), (0, SUM))
        self.assertRegex(result.stderr, r"\Aanywarp: [^\n]*interpreting[^\n]*install LLVM[^\n]*\n\Z")

    def test_check_and_precompile(self):
        report = json.loads(self.output("check", "--json", self.app()))
        self.assertEqual((report["verdict"], report["kernels"]), ("will run", 3))
        self.assertIn("will run", self.output("check", str(self.copy("importer.exe"))))
        del self.environment["ANYWARP_CACHE"]
        self.output("cache", "--clear")
        self.assertIn("3 kernels", self.output("precompile", "-d", "vulkan", "-b", "64", "app.exe"))
        [folder] = DRIVE.glob("users/*/AppData/Local/anywarp")
        entries = set(folder.rglob("*/*"))
        self.assertEqual(self.output("run", "-d", "vulkan", "app.exe"), SUM)
        self.assertEqual(len(set(folder.rglob("*/*")) - entries), 1, "only that the device opens is new")

    def test_a_profile_is_written_at_exit(self):
        result = self.anywarp("run", "-d", "vulkan", "--profile", self.app())
        self.assertIn("shapes::scale<3>", result.stderr)
        [timeline] = self.folder.glob("*.json")
        self.assertTrue(json.loads(timeline.read_text())["traceEvents"])

    def test_selftest(self):
        self.assertIn("Passed", self.output("selftest", "-d", "vulkan"))


if __name__ == "__main__":
    unittest.main()
