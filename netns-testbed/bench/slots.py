"""Jobs that share one router's slots, or its links."""

import json
import re
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from cells import Rows, judged
from network import (
    FRAME_BYTES,
    PAYLOAD_BYTES,
    PROFILE,
    Network,
    output_of,
    printed_by_test,
    running,
    simulate,
)
from plots import plot_bands
from public_data import MISSING, find, write_jitter, write_workload

HOSTS = 8  # in each job
ROUTER = Network(hosts=6 * HOSTS, mbit=10, options="--delay 20ms --queue 300ms")
LOOK_SECONDS = 0.25
HOST_SPEED = HOSTS / (2 * (HOSTS - 1))
HANDOVERS = 10_000
MODELS = ("resnet50", "resnet50", "gnmt", "vgg16", "gnmt", "alexnet")  # for SIX


@dataclass(frozen=True)
class Job:
    duty: float
    period: float
    steps: int
    model: Path | None = None  # whose buckets go during the backward pass

    def replay(self, mbit: int) -> list[object]:
        chunks = round(self.duty * self.period * mbit * 1e6 / 8 / FRAME_BYTES)
        sizes = ["--bytes", chunks * PAYLOAD_BYTES, "--compute", (1 - self.duty) * self.period]
        model = [self.model] if self.model else [PROFILE, "--no-overlap"]
        return ["--replay", *model, *sizes, "--steps", self.steps, "--json"]


# Each takes a minute alone.
SIX = tuple(
    Job(duty, 60 / steps, steps)
    for duty, steps in ((0.2, 6), (0.34, 8), (0.48, 5), (0.62, 7), (0.76, 6), (0.9, 8))
)


@dataclass(frozen=True)
class Run:
    seconds: list[float]  # by job
    looks: list[tuple[float, list[Any]]]  # when, and what `show` said of the jobs


def run_jobs(network: Network, commands: Sequence[tuple[str, list[object]]], apart: float) -> Run:
    """Each command is given with its hosts. They start in order, so many seconds apart."""
    with network.up(agents=True), ExitStack() as stack:
        jobs, looks, start = [], [], time.monotonic()
        for hosts, options in commands:
            argv = ["run", "--hosts", hosts, "--", "wiresum", "bench", *options]
            jobs.append(stack.enter_context(running(*argv)))
            time.sleep(apart)
        while any(job.poll() is None for job in jobs):
            shown = json.loads(output_of("exec", "r0", "--", "wiresum", "show", "--json"))
            looks.append((time.monotonic() - start, shown["jobs"]))
            time.sleep(LOOK_SECONDS)
        return Run([json.loads(job.communicate()[0])["seconds"] for job in jobs], looks)


@cache
def six(scheduler: str, slots: int | None, jobs: tuple[Job, ...] = SIX) -> Run:
    options = f"{ROUTER.options} --scheduler {scheduler}" + (f" --slots {slots}" if slots else "")
    commands = [
        (",".join(f"h{HOSTS * i + k}" for k in range(HOSTS)), job.replay(ROUTER.mbit))
        for i, job in enumerate(jobs)
    ]
    return run_jobs(replace(ROUTER, options=options), commands, 0.2)


def in_use(job: Any) -> int:
    return int(min(job["slots"], job["need"] or 0) * job["sending"])


def oracle(needs: float) -> float:
    """The mean slowdown at the most steps in all: a fractional knapsack, over a steady state."""
    slowdowns = []
    for job in SIX:  # the lightest gains most for each slot
        on_hosts = 1 / (1 + job.duty * (1 / HOST_SPEED - 1))
        part = min(needs / job.duty, 1)
        needs -= part * job.duty
        slowdowns.append(1 / (on_hosts + part * (1 - on_hosts)))
    return statistics.mean(slowdowns)


def plot_holders(run: Run) -> None:
    states = {(True, True): "sends in XDP", (True, False): "sends by its hosts"}
    states[False, True] = "holds slots, idle"
    marks: dict[str, list[tuple[float, float]]] = {title: [] for title in states.values()}
    for moment, jobs in run.looks:
        for job in jobs:
            if title := states.get((job["sending"], job["slots"] > 0)):
                marks[title].append((moment, job["number"] - 1))
    plot_bands("slots", [f"duty {job.duty}" for job in SIX], marks)


def a_third_of_the_need(jobs: tuple[Job, ...]) -> int:
    looks = six("leases", None, jobs).looks
    needs: dict[int, int] = {job["number"]: job["need"] for _, seen in looks for job in seen}
    return round(sum(needs.values()) / 3)


def compare(jobs: tuple[Job, ...], goals: dict[str, float | None]) -> Rows:
    yield (
        *("Slots", "Scheduler", "Mean time, s", "Slowdown", "The worst", "Slots in use"),
        *("Times the default's", "Goal"),
    )
    ample, budget = six("leases", None, jobs), a_third_of_the_need(jobs)
    ours = statistics.mean(six("leases", budget, jobs).seconds)
    for name, goal in {"leases": None, **goals, "equal-or-hosts": 1.2, "equal": 1.5}.items():
        run = six(name, budget, jobs)
        slowdowns = [a / b for a, b in zip(run.seconds, ample.seconds, strict=True)]
        used = statistics.mean(sum(map(in_use, seen)) for _, seen in run.looks if seen) / budget
        mean = statistics.mean(run.seconds)
        cells = f"{mean:.1f}", f"{statistics.mean(slowdowns):.2f}", f"{max(slowdowns):.2f}"
        yield budget, name, *cells, f"{used:.0%}", *judged(mean / ours, goal)
    yield "default", "leases", f"{statistics.mean(ample.seconds):.1f}", *[""] * 5


def slots() -> Rows:
    yield from compare(SIX, {"dynaina": 1, "first-come": 1, "fixed": None})
    yield "default", "equal", f"{statistics.mean(six('equal', None).seconds):.1f}", *[""] * 5
    budget = a_third_of_the_need(SIX)
    yield budget, "the oracle", "", f"{oracle(len(SIX) / 3):.2f}", "", "", "", ""
    plot_holders(six("leases", budget, SIX))


def models() -> Rows:
    profiles = [find(f"{name}.txt") for name in MODELS]
    if not all(profiles):
        yield (MISSING,)
        return
    jobs = tuple(replace(job, model=model) for job, model in zip(SIX, profiles, strict=True))
    yield from compare(jobs, {"dynaina": 1, "first-come": 1})


def turns() -> Rows:
    yield "Jitter", "Scheduler", "30 steps alone, s", "Together", "Speed, of that alone", "Goal"
    network, job = Network(hosts=4), Job(0.5, 1, 30)
    sources = [find(f"job_{number}_norm.csv") for number in (1, 2)]
    with tempfile.TemporaryDirectory() as folder:
        for has_jitter in (False, True):
            commands = [("h0,h1,h2,h3", job.replay(network.mbit)) for _ in sources]
            for number, source in enumerate(sources if has_jitter else []):
                if not source:
                    yield MISSING, *[""] * 5
                    return
                write_jitter(source, network.hosts, Path(folder, str(number)))
                commands[number][1].extend(["--jitter", Path(folder, str(number))])
            distinct = commands if has_jitter else commands[:1]
            alone = statistics.mean(run_jobs(network, [one], 0).seconds[0] for one in distinct)
            for name, goal in (("leases", 1 / 1.1), ("first-come", None)):
                shared = run_jobs(replace(network, options=f"--scheduler {name}"), commands, 0.02)
                together = statistics.mean(shared.seconds)
                cells = f"{alone:.1f}", f"{together:.1f}", *judged(alone / together, goal)
                yield "yes" if has_jitter else "no", name, *cells


def trace() -> Rows:
    yield (
        *("Handover", "Scheduler", "Mean time, s", "Less than equal's", "Slowdown", "The worst"),
        *("Slots in use", "More than equal's"),
    )
    source, profile = find("philly-0e4a51.tsv"), find("gnmt.txt")
    if not source or not profile:
        yield MISSING, *[""] * 7
        return
    with tempfile.NamedTemporaryFile() as file:
        write_workload(source, profile.parent, Path(file.name))
        ample = simulate("slots", file.name, "--slots", 10**6, "--scheduler", "leases")["leases"]
        budget = round(ample["mean_need"] / 3)
        for handover in ("20ms", "0ms"):
            rows = simulate("slots", file.name, "--slots", budget, "--handover", handover)
            for name, row in rows.items():
                time_part, use = (
                    row[key] / rows["equal"][key] for key in ("seconds", "utilisation")
                )
                yield (
                    *(handover, name, f"{row['seconds']:.0f}", f"{1 - time_part:.0%}"),
                    *(f"{row['slowdown']:.2f}", f"{row['worst_slowdown']:.2f}"),
                    *(f"{row['utilisation']:.0%}", f"{use - 1:.0%}"),
                )
        yield "", f"ample slots, not {budget}", f"{ample['seconds']:.0f}", *[""] * 5


def handovers() -> Rows:
    yield "Handovers under loss, duplication and reordering", "Every sum right"
    printed = printed_by_test("tests/netns/test_sharing.py", "handovers", HANDOVERS=HANDOVERS)
    yield re.findall(r"(\d+) handovers", printed)[0], "yes"
