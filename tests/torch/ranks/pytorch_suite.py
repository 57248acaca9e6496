"""
Runs the cases of PyTorch's own suite with a rank on each of 4 hosts. The first argument names the
backend, and any others the cases. Prints a line of JSON for each.

The suite goes by the backend's name, so it is told "gloo", and gets the named backend instead.
"""

# ruff: noqa: E402
import gc
import inspect
import json
import multiprocessing
import os
import sys
import tempfile
import types
import unittest

os.environ.update(BACKEND="gloo", WORLD_SIZE="4", TEMP_DIR="")
# The suite imports this only for golden files, which none of these cases has.
sys.modules["expecttest"] = types.SimpleNamespace(TestCase=unittest.TestCase, ACCEPT=False)

import torch
import torch.distributed as dist
from torch.testing._internal.distributed import distributed_test as suite

import wiresum.torch  # noqa: F401
from forked import enter
from wiresum import _library

fork = multiprocessing.get_context("fork")  # which spares each rank the import
offloaded = fork.Value("q")


def counted_leave(communicator, leave=_library.Communicator.leave):
    with offloaded.get_lock():
        offloaded.value += communicator.statistics()["bytes"]
    leave(communicator)


def on_our_backend(make_group):
    def swapped(*arguments, **options):
        if options.get("backend") == "gloo":
            options["backend"] = sys.argv[1]
        return make_group(*arguments, **options)

    return swapped


class Cases(suite.TestDistBackend, suite.DistributedTest._DistTestBase):
    world_size = 4

    def setUp(self):
        super().setUp()
        self._start_processes(fork.Process)

    @classmethod
    def _run(cls, rank, *arguments, **options):
        enter(f"h{rank}")
        super()._run(rank, *arguments, **options)


def needs_a_gpu(case):
    """The suite's own decorators would say so only once four ranks had been started."""
    while case:
        wrapper, seen = case.__code__.co_qualname, inspect.getclosurevars(case).nonlocals
        if wrapper.startswith(("skip_if_no_gpu.", "skip_if_lt_x_gpu.")):
            return not seen.get("allow_cpu")
        case = getattr(case, "__wrapped__", None)
    return False


def outcome_of(name):
    if needs_a_gpu(getattr(Cases, name)) and not torch.cuda.is_available():
        return {"outcome": "skipped", "why": "it needs CUDA"}
    suite.BACKEND = sys.argv[1] if name == "test_get_backend" else "gloo"
    result = unittest.TestResult()
    offloaded.value = 0
    unittest.TestSuite([Cases(name)]).run(result)
    if problems := result.errors + result.failures:
        return {"outcome": "failed", "why": problems[0][1][-3000:]}
    if result.skipped:
        return {"outcome": "skipped", "why": result.skipped[0][1]}
    return {"outcome": "passed", "offloaded": offloaded.value}


os.environ["BACKEND"] = "mpi"  # or else its subgroup cases want 8 ranks
dist.init_process_group = on_our_backend(dist.init_process_group)
dist.new_group = on_our_backend(dist.new_group)
_library.Communicator.leave = counted_leave
gc.freeze()
with tempfile.TemporaryDirectory() as tempfile.tempdir:
    for name in sys.argv[2:] or unittest.TestLoader().getTestCaseNames(Cases):
        os.write(1, b"\n%s\n" % json.dumps({"case": name, **outcome_of(name)}).encode())
