"""Public data, which is not part of the project. docs/benchmarks.md names each file's source."""

import csv
import json
import os
import re
import statistics
from pathlib import Path

MISSING = "not measured: set BENCH_DATA to a folder that has the datasets"
TRACE_SCALE = 20_000  # arrivals and steps are divided by this
PROFILE_FOR = {"Transformer": "gnmt", "LM": "gnmt", "ResNet-50": "resnet50", "ResNet-18": "alexnet"}
OTHER_PROFILE = "vgg16"


def find(name: str) -> Path | None:
    folder = os.environ.get("BENCH_DATA")
    return next(Path(folder).rglob(name), None) if folder else None


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines))


def write_clos(source: Path, target: Path, planes: int = 1) -> None:
    """
    Each row is a host and the switches above it. An access switch's name is within its pod. Those
    of the two upper tiers are one switch in each plane, with that share of the speed.
    """
    rates: dict[tuple[str, str], int] = {}
    for number, row in enumerate(_rows(source)):
        access = f"{row['PSW']}-{row['ASW']}"
        rates[f"h{number}", access] = 200
        for plane in range(planes):
            rates[access, f"{row['PSW']}.{plane}"] = 800 // planes
            rates[f"{row['PSW']}.{plane}", f"{row['DSW']}.{plane}"] = 12800 // planes
    routers = dict.fromkeys(parent for _, parent in rates)
    nodes = [{"name": name} for name, _ in rates if name not in routers]
    nodes += [{"name": name, "kind": "router"} for name in routers]
    links = [{"ends": ends, "rate": f"{gbit}gbit"} for ends, gbit in rates.items()]
    target.write_text(json.dumps({"nodes": nodes, "links": links}))


def _batch_times(source: Path) -> list[list[float]]:
    times: dict[str, list[float]] = {}
    for row in _rows(source):
        times.setdefault(row["worker"], []).append(float(row["batch_time_norm"]))
    return list(times.values())


def write_jitter(source: Path, ranks: int, target: Path) -> None:
    """The first workers' batch times, in parts of the mean of each batch's slowest."""
    steps = list(zip(*_batch_times(source)[:ranks], strict=False))
    mean = statistics.mean(map(max, steps))
    target.write_text("\n".join(" ".join(str(one / mean) for one in step) for step in steps))


def _step_of(profile: Path) -> tuple[float, float]:
    """Its seconds of computing, and its bytes."""
    layers = [line for line in profile.read_text().splitlines() if "-- Input" not in line]

    def total(field: str) -> float:
        return sum(map(float, re.findall(rf"{field}=([\d.]+)", "\n".join(layers))))

    return total("compute_time") / 1e3, total("parameter_size")


def write_workload(trace: Path, profiles: Path, target: Path, width: int = 1) -> None:
    """Its jobs that then have several hosts, with so many for each GPU."""
    steps_of = {path.stem: _step_of(path) for path in profiles.glob("*.txt")}
    rows = []
    for line in trace.read_text().splitlines():
        model, *_, steps, arrival, gpus = line.split("\t")
        seconds, size = steps_of[PROFILE_FOR.get(model.split()[0], OTHER_PROFILE)]
        count = max(round(int(steps) / TRACE_SCALE), 1)
        hosts = width * int(gpus)
        rows += [f"{float(arrival) / TRACE_SCALE} {hosts} {seconds} {size} {count}"] * (hosts > 1)
    target.write_text("\n".join(rows))


def write_times(sources: list[Path], hosts: int, slow: range, target: Path) -> None:
    """The files' workers as hosts. Each file's times are in parts of its own mean."""
    columns: list[list[float]] = []
    for source in sources:
        times = _batch_times(source)
        mean = statistics.mean(one for worker in times for one in worker)
        columns += [[one / mean for one in worker] for worker in times]
    steps = zip(*columns[:hosts], strict=False)
    lines = (" ".join(str(t * (1 + (i in slow))) for i, t in enumerate(step)) for step in steps)
    target.write_text("\n".join(lines))
