"""The commands that say whether a program will run, whether a device is right, and what a program does."""

import json
import os
import pty
import re
import runpy
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from command import APP, BUILD, FIXTURES, HOST_DEVICE, PTX, SUM, CommandTest, needs_cpu

SOURCES = Path(__file__).parents[2]
RUNS_IN_PART, DOES_NOT_RUN = 3, 4
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"


class ToolTest(CommandTest):
    def report(self, *arguments, status=0, **variables):
        result = self.anywarp(*arguments, "--json", **variables)
        self.assertEqual((result.returncode, result.stderr), (status, ""), result.stdout)
        return json.loads(result.stdout)


class Check(ToolTest):
    def library(self, name, source, *options):
        compiler = [os.environ["TEST_C_COMPILER"], "-shared", "-fPIC", "-x", "c", "-", "-x", "none"]
        command = [*compiler, "-o", name, f"-Wl,-soname,{Path(name).name},--no-as-needed", *options]
        subprocess.run(command, input=source, text=True, check=True, cwd=self.folder)

    def test_a_program_that_will_run(self):
        self.assertIn("will run. 3 of its 3 kernels", self.output(self.anywarp("check", APP)))

    def test_missing_ptx(self):
        (finding,) = self.report("check", FIXTURES / "app-without-ptx", status=DOES_NOT_RUN)["findings"]
        self.assertRegex(finding["problem"], "(?s)machine code for sm_86.*-gencode")

    def test_an_instruction_that_we_lack(self):
        result = self.anywarp("check", self.file("some.ptx", PTX))
        self.assertEqual(result.returncode, RUNS_IN_PART)
        self.assertRegex(result.stdout, r"(?s)--device native.*\n    hopper\n.*2 of its 3 kernels")

    def test_imports_of_the_libraries_that_a_program_needs(self):
        (self.folder / "parts").mkdir()
        self.library("libnppc.so.12", "")
        calls = "int cuInit(), cuMulticastCreate(); int use() { return cuInit() + cuMulticastCreate(); }"
        self.library("parts/libpart.so", calls, BUILD / "lib/anywarp/libcuda.so.1", "libnppc.so.12")
        self.library("main.so", "", "parts/libpart.so", "-Wl,-rpath,$ORIGIN/parts")
        findings = self.report("check", "main.so", status=RUNS_IN_PART)["findings"]
        self.assertEqual(
            [(Path(each["file"]).name, each["names"]) for each in findings],
            [("libpart.so", ["cuMulticastCreate"]), ("libpart.so", ["libnppc.so.12"])],
        )
        self.library(
            "newer.so",
            "int cufftFuture(); int use() { return cufftFuture(); }",
            BUILD / "lib/anywarp/libcufft.so.12",
        )
        self.assertEqual(
            self.report("check", "newer.so", status=DOES_NOT_RUN)["findings"][0]["names"], ["cufftFuture"]
        )

    def test_a_windows_file(self):
        subprocess.run(
            [os.environ["TEST_NVCC"], "-fatbin", SOURCES / "tests/cli/app.cu", "-o", self.folder / "code"],
            check=True,
        )
        windows_file = runpy.run_path(str(SOURCES / "tests/fuzz/seeds.py"))["windows_file"]
        dll = windows_file((self.folder / "code").read_bytes())
        self.assertEqual(self.report("check", self.file("a.dll", dll))["kernels"], 3)
        self.assert_fails(
            self.anywarp("check", self.file("a.dll", dll.replace(b"\x0b\x02", b"\x0b\x01", 1))), 1, "32-bit"
        )

    def test_a_folder(self):
        (self.folder / "tree/deep").mkdir(parents=True)
        shutil.copy(APP, self.folder / "tree/deep/app")
        shutil.copy(
            FIXTURES / "app-without-ptx", self.folder / "tree/libcublas.so.12.9.1.4"
        )  # Ours replaces it.
        (self.folder / "tree/loop").symlink_to(".")
        (self.folder / "tree/same").symlink_to("deep/app")
        self.file("tree/notes.txt", "Not a program")
        self.assertEqual(self.report("check", "tree")["kernels"], 3)
        self.file("tree/damaged", APP.read_bytes()[:3000])
        self.assertEqual(
            self.report("check", "tree", status=RUNS_IN_PART)["findings"][0]["kind"], "unreadable"
        )

    def test_what_is_not_a_cuda_program(self):
        self.assert_fails(self.anywarp("check", shutil.which("true")), 1, "no CUDA code")
        self.assert_fails(self.anywarp("check", "absent"), 1, "absent", "No such file")

    def test_the_bar_is_only_on_a_terminal(self):
        ours, theirs = pty.openpty()
        subprocess.run(
            [self.command, "check", APP],
            stdout=subprocess.DEVNULL,
            stderr=theirs,
            env=self.environment,
            check=True,
        )
        self.assertRegex(os.read(ours, 4096), rb"^\r\[[# ]+\] +\d+% \d+ kernels")
        os.close(ours), os.close(theirs)


class Selftest(ToolTest):
    def test_passes(self):
        report = self.report("selftest", "-d", f"{HOST_DEVICE},vulkan")
        for device in report["devices"]:
            self.assertGreater(len(device["checks"]), 30)
            self.assertTrue(all(check["results"] > 0 and check["wrong"] == 0 for check in device["checks"]))
        self.assertIn("Mesa", report["devices"][1]["driver"])

    @needs_cpu
    def test_goes_on_when_asked(self):
        text = self.output(self.anywarp("selftest", "-d", "cpu", "--minutes", "0.001"))
        self.assertRegex(text, r"(?s)\n512 of \d+ MiB tested.*sustained_work +327680 results  ok.*Passed")
        self.assert_fails(self.anywarp("selftest", "--minutes", "-1"), 2, "--minutes")

    def test_catches_a_faulty_driver(self):
        """One takes atomic maxima for minima, and one reverses bits where it should count them."""
        self.output(self.anywarp("devices"))  # So that the probe's answers are known, and it meets no fault.
        faulty = {"LD_LIBRARY_PATH": os.environ["TEST_FAULTY_LOADER"]}
        for opcodes, culprit in ("239 237", "global_atomics"), ("205 204", "bit_counts"):
            report = self.report("selftest", "-d", "vulkan", status=3, WRONG_OPCODE=opcodes, **faulty)
            self.assertEqual(
                [each["name"] for each in report["devices"][0]["checks"] if each["wrong"]], [culprit]
            )


class Precompile(ToolTest):
    def compiles_in(self, device):
        return self.anywarp("run", "-d", device, APP, ANYWARP_LOG="info").stderr.count("compiling")

    def test_leaves_a_program_nothing_to_compile(self):
        for device in HOST_DEVICE, "vulkan":
            self.assertEqual(
                self.report("precompile", APP, "-d", device, "-b", "32", "-b", "64")["compiled"], 3
            )
            self.assertEqual(self.compiles_in(device), 0)

    def test_chooses_kernels_and_goes_on_past_bad_ones(self):
        self.assertEqual(self.report("precompile", APP, "-d", HOST_DEVICE, "-k", "blur")["compiled"], 1)
        self.assertEqual(self.compiles_in(HOST_DEVICE), 1)
        report = self.report("precompile", self.file("some.ptx", PTX), "-d", HOST_DEVICE, "-b", "64")
        self.assertEqual((report["compiled"], report["failures"][0]["kernel"]), (2, "hopper"))
        self.assert_fails(self.anywarp("precompile", FIXTURES / "app-without-ptx"), 1, "no PTX")
        self.assert_fails(
            self.anywarp("precompile", APP, ANYWARP_CACHE="/dev/null/cache"), 1, "/dev/null/cache"
        )

    @needs_cpu
    def test_resumes(self):
        many = self.file("many.ptx", HEADER + "".join(f".entry k{n}() {{ ret; }}\n" for n in range(400)))
        command = [self.command, "precompile", many, "-d", "cpu"]
        with subprocess.Popen(
            command, env=self.environment | {"ANYWARP_LOG": "info"}, stderr=subprocess.PIPE
        ) as first:
            for _ in range(20):
                first.stderr.readline()
            first.send_signal(signal.SIGINT)
        counts = [self.anywarp(*command[1:], ANYWARP_LOG="info").stderr.count("compiling") for _ in range(2)]
        self.assertLess(counts[0], 390)
        self.assertEqual(counts[1], 0)


class Cache(ToolTest):
    def test_shows_and_clears_only_its_own_files(self):
        self.assertEqual(self.report("cache")["entries"], 0)
        self.output(self.anywarp("run", "-d", HOST_DEVICE, APP))
        files = [each for each in (self.folder / "cache").rglob("*") if each.is_file()]
        self.assertIn(f"{len(files)} entries", self.output(self.anywarp("cache")))
        mine = files[0].with_name("notes.txt")
        mine.touch()
        self.assertEqual(self.report("cache", "--clear")["bytes"], 0)
        self.assertEqual([each for each in (self.folder / "cache").rglob("*") if each.is_file()], [mine])

    def test_keeps_to_its_limit(self):
        many = self.file("many.ptx", HEADER + "".join(f".entry k{n}() {{ ret; }}\n" for n in range(300)))
        self.report("precompile", many, "-d", "interpreter", ANYWARP_CACHE_MIB="1")
        self.assertTrue(0.9 < self.report("cache")["bytes"] / 2**20 <= 1)
        self.assert_fails(self.anywarp("cache", ANYWARP_CACHE_MIB="2G"), 1, "ANYWARP_CACHE_MIB")


class Run(ToolTest):
    def run_with(self, *arguments, **variables):
        result = self.anywarp("run", *arguments, **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def test_profile(self):
        for device in HOST_DEVICE, "vulkan":
            result = self.run_with("--profile", "-d", device, APP)
            self.assertEqual(result.stdout, SUM)
            self.assertRegex(result.stderr, r" 1 +[\d.]+  kernel   void shapes::scale<3>")
            timeline = Path(re.search(r"(\S+\.json)", result.stderr)[1])
            events = json.loads(timeline.read_text())["traceEvents"]
            self.assertLessEqual(
                {"compile", "kernel", "copy"}, {each["cat"] for each in events if each["dur"] > 0}
            )
        totals = json.loads(self.run_with("--profile", "--json", "-d", HOST_DEVICE, APP).stderr)["totals"]
        self.assertIn("device to host", [each["name"] for each in totals])
        self.assert_fails(self.anywarp("run", "--profile", "-d", "native", APP), 125, "NVIDIA")

    def test_trace_saves_what_reproduces_a_failure(self):
        self.environment["ANYWARP_TRACE"] = str(self.folder)
        log = self.load(PTX, "hopper").stderr
        self.assertRegex(log, r"(?s)cuLaunchKernel\n.*result: CUDA_ERROR_NOT_SUPPORTED")
        self.assert_fails(
            self.anywarp("compile", re.search(r"saved: (\S+),", log)[1], "-k", "hopper"), 1, "wgmma"
        )

    def test_trace_as_json(self):
        lines = [
            json.loads(line)
            for line in self.run_with("--trace", "--json", "-d", HOST_DEVICE, APP).stderr.splitlines()
        ]
        self.assertIn("cuInit", [each.get("call") for each in lines])
        self.assertTrue(any("blocks of 64 x 1 x 1" in each.get("launch", "") for each in lines))

    def test_memcheck(self):
        lines = (SOURCES / "tests/cli/faulty.cu").read_text().splitlines()
        numbers = {
            kind: number
            for number, line in enumerate(lines, 1)
            for kind in re.findall(r"The (\w+) line", line)
        }
        for mistake, words in {
            "after": "writes 4 bytes .* 0 bytes after an allocation of 1024 bytes",
            "before": "4 bytes before an allocation of 1024 bytes",
            "freed": "has been freed",
            "pool": "has been freed",
            "host": "no memory that CUDA has allocated",
            "misaligned": "misaligned",
            "shared": "reads 4 bytes at shared .* outside its 128 bytes",
        }.items():
            result = self.run_with("--memcheck", FIXTURES / "faulty", mistake)
            self.assertRegex(
                result.stderr, rf"\(int\*, int\): thread \(3, 1, 0\) of block \(2, 0, 0\) .*{words}"
            )
            self.assertIn(f"faulty.cu:{numbers.get(mistake, numbers['global'])}.", result.stderr)
            self.assertEqual(
                result.stdout,
                "cudaErrorMisalignedAddress\n" if mistake == "misaligned" else "cudaErrorIllegalAddress\n",
            )
        self.assertEqual(
            self.output(self.run_with("--memcheck", FIXTURES / "faulty", "none")), "cudaSuccess\n"
        )
        finding = json.loads(
            self.run_with("--memcheck", "--json", FIXTURES / "faulty", "after", ANYWARP_LOG="off").stderr
        )
        self.assertEqual((finding["thread"], finding["line"]), ([3, 1, 0], numbers["global"]))

    def test_says_once_that_it_is_compiling(self):
        notices = [
            self.run_with("-d", HOST_DEVICE, APP, ANYWARP_DEBUG="impatient").stderr.count("compiling")
            for _ in range(2)
        ]
        self.assertEqual(notices, [1, 0])


class Manuals(ToolTest):
    def test_the_man_page_and_completion_have_every_option(self):
        def completions(*words):
            script = '. "$1"; shift; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _anywarp; echo ${COMPREPLY[@]}'
            command = ["bash", "-c", script, "-", SOURCES / "packaging/anywarp.bash", self.command, *words]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

        page = (SOURCES / "packaging/anywarp.1").read_text().replace("\\-", "-")
        self.assertEqual(completions("c"), ["check", "cache", "compile"])
        self.assertEqual(completions("run", "--m"), ["--memcheck"])
        for command in completions(""):
            self.assertIn(f"\\fB{command}\\fR", page)
            for option in completions(command, "--"):
                self.assertIn(option, page)

    def test_devices_as_json(self):
        self.assertEqual(self.report("devices")["devices"][0]["id"], "vulkan:0")


if __name__ == "__main__":
    unittest.main()
