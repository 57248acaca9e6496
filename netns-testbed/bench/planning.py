"""The planners in the simulator alone: AGG's baselines, and a production fabric."""

import tempfile
from pathlib import Path

from cells import Rows, ms
from network import simulate
from public_data import MISSING, find, write_clos
from steering import MOVING

JOBS = 100
GOAL_SECONDS = 1


def baselines() -> Rows:
    yield "Planner", "One job: 1 MiB, ms", "Four jobs: 1 MiB, ms", "Their changes"
    alone = simulate(*MOVING.simulated())
    sizes = ["--hosts", 64, "--leaves", 8, "--spines", 4, "--jobs", 4, "--job-hosts", 16]
    crowded = simulate(*MOVING.simulated(), *sizes)
    for name, row in alone.items():
        yield name, ms(row["seconds"]), ms(crowded[name]["seconds"]), crowded[name]["changes"]


def lingjun() -> Rows:
    yield "Hosts in a job", "Planner", f"Planning {JOBS} jobs, s", "Goal", "8 MiB, ms"
    source = find("lingjun.csv")
    if not source:
        yield MISSING, "", "", "", ""
        return
    with tempfile.TemporaryDirectory() as folder:
        write_clos(source, Path(folder, "fabric.yaml"))
        for hosts in ("2-16", "2-64", "64"):
            options = [
                "--jobs",
                JOBS,
                "--job-hosts",
                hosts,
                "--planner",
                "stripe,agg",
                "--duration",
                2,
            ]
            for name, row in simulate(Path(folder, "fabric.yaml"), *options).items():
                taken = row["planning_seconds"]
                goal = f"under {GOAL_SECONDS}" + ", missed" * (taken >= GOAL_SECONDS)
                yield hosts, name, f"{taken:.2f}", goal * (name == "stripe"), ms(row["seconds"])
