"""The routings in the simulator alone."""

import json
import statistics
import tempfile
from pathlib import Path

from cells import Rows, ms
from network import printed_by_test, simulate
from public_data import MISSING, find, write_clos, write_workload

INSTANCES = 100
GOAL_SECONDS = 0.01


def unequal_flows() -> Rows:
    yield "Links", "Optima proven", "Routing", "Highest link over the optimum's", "At worst", "Goal"
    printed = printed_by_test("tests/sim/test_routings.py", "unequal", INSTANCES=INSTANCES)
    for line in printed.splitlines():
        found = json.loads(line[line.index("{") :]) if "{" in line else {"ratios": {}}
        for name, ratios in found["ratios"].items():
            mean = statistics.mean(ratios)
            goal = "at most 1.05" + ", missed" * (mean > 1.05) if name == "colouring" else ""
            links = "equal" if found["equal_links"] else "unequal"
            proven = f"{found['proven']} of {len(ratios)}"
            yield links, proven, name, f"{mean:.3f}", f"{max(ratios):.2f}", goal


def arrivals() -> Rows:
    yield (
        *("Hosts for a GPU", "Most in use", "Routing", "Slowdown", "Flows that an arrival moves"),
        *("At most", "An arrival, ms", "At most", "Goal"),
    )
    source, trace, profile = find("lingjun.csv"), find("philly-0e4a51.tsv"), find("gnmt.txt")
    if not source or not trace or not profile:
        yield MISSING, *[""] * 8
        return
    with tempfile.TemporaryDirectory() as folder:
        fabric, jobs = Path(folder, "fabric.yaml"), Path(folder, "jobs")
        write_clos(source, fabric, planes=4)
        for width in (1, 16):
            write_workload(trace, profile.parent, jobs, width)
            for name, row in simulate("routes", fabric, "--trace", jobs).items():
                goal = "under 10" + ", missed" * (row["most_seconds"] >= GOAL_SECONDS)
                yield (
                    *(width, row["most_hosts"], name, f"{row['slowdown']:.2f}"),
                    *(f"{row['moved']:.2f}", row["most_moved"], ms(row["seconds"])),
                    *(ms(row["most_seconds"]), goal * (name == "colouring")),
                )


def routing_scale() -> Rows:
    yield "Hosts", "Pattern", "Routing all, ms", "For each host, us", "Moved in an arrival"
    for pattern in ("ring", "halving-doubling"):
        for hosts in (640, 1280, 2560, 5120, 10_000):
            sizes = ["--hosts", hosts, "--leaves", hosts // 40, "--spines", 16, "--job-hosts", 16]
            options = ["--routing", "colouring", "--pattern", pattern]
            row = simulate("routes", "leaf-spine", *sizes, *options)["colouring"]
            seconds = row["seconds"] * (hosts // 16)
            yield hosts, pattern, ms(seconds), f"{seconds / hosts * 1e6:.1f}", f"{row['moved']:.1f}"
