# conda: python=3.12 openmm=8.6.1 cuda-version=13.0
"""OpenMM's own check of an installation: the forces on 8,867 atoms, from each platform."""

import os
import re
import subprocess
import sys
import unittest


@unittest.skipIf(os.environ["ANYWARP_DEVICE"].startswith("interpreter"), "the interpreter is too slow")
class OpenMm(unittest.TestCase):
    def test_installation(self) -> None:
        command = [sys.executable, "-m", "openmm.testInstallation"]
        report = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        print(report, file=sys.stderr)
        self.assertIn("CUDA - Successfully computed forces", report)
        self.assertLess(float(re.findall(r"Reference vs\. CUDA: (\S+)", report)[0]), 1e-4)
