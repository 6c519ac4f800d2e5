# as: pytorch
"""Each of PyTorch's OpInfo operators, on its sample inputs in f32, against PyTorch's CPU back end.

`python pytorch_operators.py NAME...` tries the operators with those names, and prints a line for each.
"""

import collections
import subprocess
import sys
import time
import unittest
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

# PyTorch's own comparison of its back ends uses the same.
TOLERANCE = {"atol": 1e-3, "rtol": 1e-3}
LEAST_SHARE = 0.97

OPERATORS = {op.full_name: op for op in op_db if torch.float32 in op.supported_dtypes("cuda")}


def is_unrepeatable(op):
    """Whether PyTorch says that its results are random or unset, or are one of several right answers."""
    return any(getattr(each, "test_name", None) == "test_compare_cpu" for each in op.decorators)


def on_cpu(value):
    return value.cpu() if isinstance(value, torch.Tensor) else value


def result_of(op, sample):
    result = op(sample.input, *sample.args, **sample.kwargs)
    # This removes what is arbitrary, such as the signs of eigenvectors.
    return [on_cpu(each) for each in tree_leaves(sample.output_process_fn_grad(result))]


def compare(op):
    outcome = "agrees"
    torch.manual_seed(0)
    for sample in op.sample_inputs("cuda", torch.float32):
        twin = sample.transform(on_cpu)
        if "device" in twin.kwargs:
            twin.kwargs["device"] = "cpu"
        actual = result_of(op, sample)
        try:
            expected = result_of(op, twin)
        except (NotImplementedError, RuntimeError, AssertionError, ValueError):
            outcome = "runs"  # The CPU back end lacks it.
            continue
        try:
            torch.testing.assert_close(actual, expected, equal_nan=True, check_device=False, **TOLERANCE)
        except AssertionError as difference:
            if not is_unrepeatable(op):
                return f"differs {difference}"
            outcome = "runs"
    return outcome


def try_operators(names):
    """Ends at an error that spoils the context."""
    warnings.simplefilter("ignore")
    for name in names:
        start = time.monotonic()
        try:
            outcome = compare(OPERATORS[name])
        except Exception as error:
            outcome = f"raises {error}"
        print(f"\n@ {name} {time.monotonic() - start:.1f}", " ".join(outcome.split())[:300], flush=True)
        if outcome.startswith("raises"):
            torch.cuda.synchronize()


class Operators(unittest.TestCase):
    def test_agree_or_raise(self):
        outcomes = {}
        while waiting := [name for name in OPERATORS if name not in outcomes]:
            with subprocess.Popen(
                [sys.executable, __file__, *waiting], stdout=subprocess.PIPE, text=True
            ) as child:
                for line in child.stdout:
                    if line.startswith("@ "):
                        _, name, _, outcomes[name] = line.split(maxsplit=3)
                        print(line[2:], end="", file=sys.stderr)
            if child.returncode < 0 or waiting[0] not in outcomes:
                outcomes[next(name for name in waiting if name not in outcomes)] = "crashes"
        kinds = collections.defaultdict(list)
        for name, outcome in outcomes.items():
            kinds[outcome.split()[0]].append(name)
        print({kind: len(names) for kind, names in kinds.items()}, file=sys.stderr)
        self.assertEqual(kinds["differs"] + kinds["crashes"], [])
        self.assertLessEqual(len(kinds["raises"]), (1 - LEAST_SHARE) * len(outcomes), kinds["raises"])


if __name__ == "__main__":
    try_operators(sys.argv[1:])
