"""The planners in the simulator alone: AGG's baselines, and a production fabric."""

import csv
import json
import os
import tempfile
from pathlib import Path

from cells import Rows, ms
from steering import MOVING, simulate

JOBS = 100
GOAL_SECONDS = 1


def baselines() -> Rows:
    yield "Planner", "Equal links: 1 MiB, ms", "Four jobs on 64 hosts", "Changes"
    alone = simulate(*MOVING.simulated())
    sizes = ["--hosts", 64, "--leaves", 8, "--spines", 4, "--jobs", 4, "--job-hosts", 16]
    crowded = simulate(*MOVING.simulated(), *sizes)
    for name, row in alone.items():
        yield name, ms(row["seconds"]), ms(crowded[name]["seconds"]), crowded[name]["changes"]


def write_clos(source: Path, target: Path) -> None:
    """Each row is a host and the switches above it. An access switch's name is within its pod."""
    parents: dict[str, str] = {}
    with source.open(encoding="utf-8-sig", newline="") as rows:
        for number, row in enumerate(csv.DictReader(rows)):
            access = f"{row['PSW']}-{row['ASW']}"
            parents |= {f"h{number}": access, access: row["PSW"], row["PSW"]: row["DSW"]}
    routers = dict.fromkeys(parents.values())
    nodes = [{"name": name} for name in parents if name not in routers]
    nodes += [{"name": name, "kind": "router"} for name in routers]

    def rate(name: str) -> str:
        return "200gbit" if name not in routers else "800gbit" if "-" in name else "12800gbit"

    links = [{"ends": [name, parent], "rate": rate(name)} for name, parent in parents.items()]
    target.write_text(json.dumps({"nodes": nodes, "links": links}))


def lingjun() -> Rows:
    yield "Hosts in a job", "Planner", f"Planning {JOBS} jobs, s", "Goal", "8 MiB, ms"
    source = os.environ.get("LINGJUN_CSV")
    if not source:
        yield "not measured: set LINGJUN_CSV to the dataset's topo.csv", "", "", "", ""
        return
    with tempfile.TemporaryDirectory() as folder:
        write_clos(Path(source), Path(folder, "fabric.yaml"))
        for hosts in ("2-16", "2-64", "64"):
            options = ["--jobs", JOBS, "--job-hosts", hosts, "--planner", "stripe,agg,server"]
            for name, row in simulate(Path(folder, "fabric.yaml"), *options).items():
                taken = row["planning_seconds"]
                goal = f"under {GOAL_SECONDS}" + ", missed" * (taken >= GOAL_SECONDS)
                yield hosts, name, f"{taken:.2f}", goal * (name == "stripe"), ms(row["seconds"])
