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
from contextlib import nullcontext
from unittest import mock

import numpy as np
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

# PyTorch's own comparison of its back ends uses the same.
TOLERANCE = {"atol": 1e-3, "rtol": 1e-3}
LEAST_SHARE = 0.97
DRAWS = 60

OPERATORS = {op.full_name: op for op in op_db if torch.float32 in op.supported_dtypes("cuda")}


def on_cpu(value):
    """With all of its storage, which a view may reach."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        return value.cpu()
    storage = value.untyped_storage().cpu()
    return torch.empty(0, dtype=value.dtype).set_(
        storage, value.storage_offset(), value.shape, value.stride()
    )


def result_of(op, sample):
    result = op(sample.input, *sample.args, **sample.kwargs)
    # This removes what is arbitrary, such as the signs of eigenvectors.
    leaves = tree_leaves(sample.output_process_fn_grad(result))
    # Out of training, only the CUDA back end also gives the statistics.
    leaves = leaves[:1] if "native_batch_norm" in op.name else leaves
    return [each.cpu() if isinstance(each, torch.Tensor) else each for each in leaves]


def draws_of(op, sample):
    """A bounded summary of each of many results, without the fixed seed that OpInfo sets."""
    with mock.patch("torch.manual_seed"), mock.patch("torch.testing._utils.freeze_rng_state", nullcontext):
        results = torch.stack([result_of(op, sample)[0].double().flatten() for _ in range(DRAWS)])
    weights = torch.linspace(1, 2, results.shape[1])
    return torch.stack([(each.atan() * weights).nanmean(1) for each in (results, results**2)], 1).numpy()


def are_alike(op, sample, twin, actual, expected):
    """Whether results that are unset have the same form, and random ones the same distribution too."""
    if [(each.shape, each.dtype) for each in actual] != [(each.shape, each.dtype) for each in expected]:
        return False
    if "empty" in op.name:
        return True
    ours, theirs = draws_of(op, sample), draws_of(op, twin)
    error = np.sqrt((ours.var(0) + theirs.var(0)) / DRAWS)
    return error.max() > 1e-6 and all(abs(ours.mean(0) - theirs.mean(0)) <= 5 * error + 1e-6)


def compare(op):
    outcome = "agrees"
    torch.manual_seed(0)
    for sample in op.sample_inputs("cuda:0", torch.float32):
        twin = sample.transform(on_cpu)
        if "device" in twin.kwargs:
            twin.kwargs["device"] = "cpu"
        try:
            expected = result_of(op, twin)
        except (NotImplementedError, RuntimeError, AssertionError, ValueError):
            expected = None  # The CPU back end lacks it.
        actual = result_of(op, sample)
        if expected is None:
            outcome = "runs"
            continue
        try:
            torch.testing.assert_close(actual, expected, equal_nan=True, check_device=False, **TOLERANCE)
        except AssertionError as difference:
            if not are_alike(op, sample, twin, actual, expected):
                return f"differs {difference}"
            outcome = "alike"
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
        self.assertGreaterEqual(
            len(kinds["agrees"] + kinds["alike"]), LEAST_SHARE * len(outcomes), kinds["raises"]
        )


if __name__ == "__main__":
    try_operators(sys.argv[1:])
