"""PyTorch's own suite of distributed cases, on wiresum."""

import json
import re
from pathlib import Path

import pytest

from cluster import TORCH_PYTHON

pytestmark = pytest.mark.xdist_group("torch")

SUITE = Path(__file__).with_name("ranks") / "pytorch_suite.py"
OFFLOADED = re.compile(r"all_reduce.*_(sum|min|max)(_async|_complex)?$|ParallelCPU|no_sync")


def run(cluster, backend, *cases):
    command = ["run", "--hosts", "h0", "--", TORCH_PYTHON, SUITE, backend, *cases]
    done = cluster.command(*command, env={"WIRESUM_REQUIRE": "xdp"}, timeout=600)
    lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"case"')]
    return {line["case"]: line for line in lines}


def test_what_passes_on_gloo_passes(up):
    """A case is skipped as it is for Gloo, so only the failures need a second look."""
    cluster = up("router --hosts 4 --rate none", plain=True)
    results = run(cluster, "wiresum")
    passed = {name: one for name, one in results.items() if one["outcome"] == "passed"}
    failed = [name for name, one in results.items() if one["outcome"] == "failed"]
    for name, on_gloo in run(cluster, "gloo", *failed).items() if failed else ():
        assert on_gloo["outcome"] == "failed", results[name]["why"]
    ours = [name for name in passed if OFFLOADED.search(name) and "sparse" not in name]
    assert len(ours) >= 25 and [name for name in ours if not passed[name]["offloaded"]] == []
