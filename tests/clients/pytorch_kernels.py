# as: pytorch
"""Every kernel in PyTorch's CUDA library, translated for a Radeon and validated. No device runs them."""

import collections
import os
import re
import subprocess
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# CUTLASS's products for Hopper and Blackwell. PyTorch launches them only on those.
UNREACHABLE = re.compile(r"cutlass13device_kernel.*Sm(90|10\d|12\d)")


def translate(share, shares):
    program = Path(os.environ["TEST_ANYWARP"]).parents[1] / "tests/translate_all"
    command = [program, "navi21", f"{sys.prefix}/lib/libtorch_cuda.so", str(share), str(shares)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


@unittest.skipUnless(os.environ["ANYWARP_DEVICE"] == "vulkan", "it is the same for every device")
class Kernels(unittest.TestCase):
    def test_all_that_can_be_reached_give_valid_spirv(self):
        shares = len(os.sched_getaffinity(0))
        with ThreadPoolExecutor(shares) as pool:
            parts = pool.map(translate, range(shares), [shares] * shares)
        rows = {row[2]: row for part in parts for row in (line.split("\t") for line in part)}.values()
        print(collections.Counter(outcome for outcome, *_ in rows), file=sys.stderr)
        for _, milliseconds, name, _ in sorted(rows, key=lambda row: -int(row[1]))[:10]:
            print(f"{milliseconds:>8} ms {name[:150]}", file=sys.stderr)
        self.assertGreater(len(rows), 20_000)
        failed = [row for row in rows if row[0] in ("invalid", "refused")]
        self.assertEqual([row for row in failed if row[0] == "invalid" or not UNREACHABLE.search(row[2])], [])
