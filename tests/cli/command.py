"""What the command's tests share. ctest sets the TEST_* variables."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TEST_BUILD"])
FIXTURES = Path(os.environ["TEST_FIXTURES"])
ANYWARP = BUILD / "bin/anywarp"
APP = FIXTURES / "app"
SUM = f"{sum(3 * index for index in range(64))}\n"  # What it prints.
HAS_CPU = os.environ["TEST_HAS_CPU"] == "1"
HOST_DEVICE = "cpu" if HAS_CPU else "interpreter"
NO_VULKAN = {"VK_ICD_FILENAMES": "/no/such/driver.json"}

PTX = """\
.version 8.0
.target sm_90a
.address_size 64
.visible .entry good(.param .u64 out) {
  .reg .u64 %out;
  ld.param.u64 %out, [out];
  st.global.u32 [%out], 12345;
  ret;
}
.visible .entry hopper() {
  wgmma.fence.sync.aligned;
  ret;
}
.visible .entry fixed() .reqntid 8, 4 { ret; }
"""

Result = subprocess.CompletedProcess[str]

needs_cpu = unittest.skipUnless(HAS_CPU, "built without the CPU device")


class CommandTest(unittest.TestCase):
    """Each test has a working folder and a kernel cache of its own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.command = ANYWARP
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("ANYWARP_", "LD_AUDIT", "VK_DRIVER_FILES"))
        }
        self.environment["ANYWARP_CACHE"] = str(self.folder / "cache")

    def anywarp(self, *arguments: str | Path, stdin: str = "", **variables: str) -> Result:
        return subprocess.run(
            [self.command, *arguments],
            env=self.environment | variables,
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def file(self, name: str, contents: str | bytes) -> Path:
        path = self.folder / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    def load(self, module: str | bytes, kernel: str) -> Result:
        client = Path(__file__).with_name("load_module.py")
        return self.anywarp(
            "run", "-d", HOST_DEVICE, sys.executable, client, self.file("module", module), kernel
        )

    def output(self, result: Result) -> str:
        """The standard output of a command that must have succeeded in silence."""
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def assert_fails(self, result: Result, status: int, *phrases: str, output: str = "") -> None:
        self.assertEqual((result.returncode, result.stdout), (status, output), result.stderr)
        for phrase in ("anywarp: ", *phrases):
            self.assertIn(phrase, result.stderr)
