# apt: mpich libmpich-dev
"""Four MPI ranks run one CUDA program at once, from one cold cache."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class Mpi(unittest.TestCase):
    def test_ranks_share_a_cold_cache(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        source, program = Path(__file__).with_name("mpi_primes.cu"), folder / "primes"
        subprocess.run(["nvcc", "-ccbin", "mpicxx.mpich", source, "-o", program], check=True)
        environment = os.environ | {"ANYWARP_CACHE": str(folder / "cache"), "ANYWARP_LOG": "info"}
        del environment["LD_AUDIT"]  # As on another machine, each rank starts without us.
        for is_cold in True, False:
            command = ["mpirun.mpich", "-n", "4", os.environ["TEST_ANYWARP"], "run", str(program), "20000"]
            result = subprocess.run(command, env=environment, input="", capture_output=True, text=True)
            self.assertEqual(result.stdout, "4 ranks found 2262 primes\n", result.stderr)
            self.assertEqual("compiling" in result.stderr, is_cold, result.stderr)
