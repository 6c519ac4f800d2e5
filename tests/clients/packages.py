# apt: python3-venv git man-db
"""Our own packages, each installed outside the checkout and used while the build folder is away."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"
DEVICE = os.environ["ANYWARP_DEVICE"]
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if name not in ("LD_AUDIT", "LD_LIBRARY_PATH", "LIBRARY_PATH", "ANYWARP_CACHE", "PYTHONPYCACHEPREFIX")
}

NOTEBOOK = f"""
import anywarp, subprocess, sys
anywarp.activate({DEVICE!r})
import cupy
print(int((cupy.ones((8, 8)) @ cupy.arange(8.0) * 2)[0]), flush=True)
subprocess.run(sys.argv[1], check=True)
"""


def run(*command):
    return subprocess.run(command, env=CLEAN, stdout=subprocess.PIPE, text=True, check=True).stdout


@unittest.skipUnless(DEVICE == "cpu", "it is the same for every device")
class Packages(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(suffix=" größer")))
        CLEAN["XDG_CACHE_HOME"] = CLEAN["CUPY_CACHE_DIR"] = str(self.folder)
        self.app = self.folder / "app"
        run("nvcc", ROOT / "tests/cli/app.cu", "-o", self.folder.parent / f"app{os.getpid()}")
        shutil.move(self.folder.parent / f"app{os.getpid()}", self.app)

    @contextlib.contextmanager
    def without_build(self):
        away = BUILD.rename(BUILD.with_name("build-away"))
        try:
            yield
        finally:
            away.rename(BUILD)

    def package(self, kind, pattern):
        run(ROOT / "scripts/package", kind)
        return max((BUILD / "packages").glob(pattern), key=os.path.getmtime)

    def check(self, prefix):
        command = prefix / "bin/anywarp"
        with self.without_build():
            self.assertEqual(run(command, "run", "-d", DEVICE, self.app), "6048\n")
            self.assertIn("Passed", run(command, "selftest", "-d", DEVICE))
            run(command, "run", sys.executable, "-c", "import ctypes; ctypes.CDLL('libcudnn.so.9')")
        self.assertIn("precompile", run("man", "-M", prefix / "share/man", "anywarp"))
        # NVIDIA's files all say whose they are.
        for file in (prefix / "lib/anywarp").rglob("*.so*"):
            self.assertNotIn(b"NVIDIA Corporation", file.read_bytes(), file)

    def test_tarball(self):
        run("tar", "-C", self.folder, "-xf", self.package("tar", "*.tar.gz"))
        self.check(next(self.folder.glob("anywarp-*")))

    def test_deb(self):
        package = self.package("deb", "*.deb")
        run("apt-get", "--simulate", "install", package)
        run("dpkg-deb", "--extract", package, self.folder)
        self.check(self.folder / "usr")

    def install_with_pip(self, source):
        run(sys.executable, "-m", "venv", self.folder / "env")
        python = self.folder / "env/bin/python"
        run(python, "-m", "pip", "install", "--quiet", source)
        self.check(self.folder / "env")
        return python

    def test_pip_from_a_path_and_a_notebook(self):
        python = self.install_with_pip(ROOT)
        run(
            python,
            "-m",
            "pip",
            "install",
            "--quiet",
            "cupy-cuda13x==14.3.0",
            "nvidia-cuda-nvrtc==13.0.88",
            "nvidia-cuda-runtime==13.0.96",
        )
        with self.without_build():
            self.assertEqual(run(python, "-c", NOTEBOOK, self.app), "56\n6048\n")

    def test_pip_from_git(self):
        self.install_with_pip(f"git+{ROOT.as_uri()}")
