"""Jobs that share one router's slots, or its links."""

import csv
import json
import os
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
from network import FRAME_BYTES, HERE, PAYLOAD_BYTES, Network, output_of, running
from plots import plot_bands

PROFILE = HERE.parents[1] / "docs/examples/perceptron.txt"
HOSTS = 8  # in each job
ROUTER = Network(hosts=6 * HOSTS, mbit=10, options="--delay 20ms --queue 300ms")
LOOK_SECONDS = 0.25


@dataclass(frozen=True)
class Job:
    duty: float
    period: float
    steps: int

    def replay(self, mbit: int) -> list[object]:
        chunks = round(self.duty * self.period * mbit * 1e6 / 8 / FRAME_BYTES)
        sizes = ["--bytes", chunks * PAYLOAD_BYTES, "--compute", (1 - self.duty) * self.period]
        return ["--replay", PROFILE, *sizes, "--steps", self.steps, "--no-overlap", "--json"]


# Each takes a minute alone.
SIX = tuple(
    Job(duty, 60 / steps, steps)
    for duty, steps in ((0.2, 6), (0.34, 8), (0.48, 5), (0.62, 7), (0.76, 6), (0.9, 8))
)


@dataclass(frozen=True)
class Run:
    seconds: list[float]  # by job
    looks: list[tuple[float, list[Any]]]  # when, and what `show` said of the jobs


def run_jobs(network: Network, commands: Sequence[tuple[str, list[object]]]) -> Run:
    """Each command is given with its hosts. They start in order, a moment apart."""
    with network.up(agents=True), ExitStack() as stack:
        jobs, looks, start = [], [], time.monotonic()
        for hosts, options in commands:
            argv = ["run", "--hosts", hosts, "--", "wiresum", "bench", *options]
            jobs.append(stack.enter_context(running(*argv)))
            time.sleep(0.2)
        while any(job.poll() is None for job in jobs):
            shown = json.loads(output_of("exec", "r0", "--", "wiresum", "show", "--json"))
            looks.append((time.monotonic() - start, shown["jobs"]))
            time.sleep(LOOK_SECONDS)
        return Run([json.loads(job.communicate()[0])["seconds"] for job in jobs], looks)


@cache
def six(scheduler: str, slots: int | None) -> Run:
    options = f"{ROUTER.options} --scheduler {scheduler}" + (f" --slots {slots}" if slots else "")
    commands = [
        (",".join(f"h{HOSTS * i + k}" for k in range(HOSTS)), job.replay(ROUTER.mbit))
        for i, job in enumerate(SIX)
    ]
    return run_jobs(replace(ROUTER, options=options), commands)
