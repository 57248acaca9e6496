"""Unchanged Open MPI jobs on a leaf-spine, under the kernel's ECMP and under `wiresum route`."""

import json
import random
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from subprocess import Popen

from cells import MIB, Rows, judged, ms
from network import BUILD, FRAME_BYTES, SEGMENT_BYTES, Network, output_of, running
from peers import limit_bundles

FABRIC = Network("leaf-spine", 16, 20, "--spines 4")
LEAVES = SPINES = 4
SIZE = MIB
CALLS = 4
SEEDS = 10
ALGORITHMS = {"ring": 4, "halving-doubling": 6}
LINKS = [(f"leaf{leaf}", f"spine{spine}") for leaf in range(LEAVES) for spine in range(SPINES)]


@dataclass(frozen=True)
class Case:
    size: int  # of each job
    is_apart: bool  # no two neighbours in a ring share a leaf
    pattern: str = "ring"

    def __str__(self) -> str:
        placement = "neighbours apart" if self.is_apart else "at random"
        return f"{FABRIC.hosts // self.size} x {self.size} hosts, {placement}, {self.pattern}"

    def jobs(self) -> list[str]:
        """The first shuffle that fits."""
        dice = random.Random(1)
        while True:
            hosts = dice.sample(range(FABRIC.hosts), FABRIC.hosts)
            rings = [hosts[i : i + self.size] for i in range(0, FABRIC.hosts, self.size)]
            pairs = [(ring[i - 1], ring[i]) for ring in rings for i in range(self.size)]
            if not self.is_apart or all(a // LEAVES != b // LEAVES for a, b in pairs):
                return [",".join(f"h{host}" for host in ring) for ring in rings]

    @contextmanager
    def started(self, jobs: list[str], calls: int = CALLS) -> Iterator[list[Popen[bytes]]]:
        options = ["--mca", "coll_tuned_use_dynamic_rules", 1]
        options += ["--mca", "coll_tuned_allreduce_algorithm", ALGORITHMS[self.pattern]]
        options += [BUILD / "bench/mpi_peer", "-s", SIZE, "-i", calls, "-r", 1, "--json"]
        with ExitStack() as stack:
            yield [
                stack.enter_context(running("mpirun", "--hosts", j, "--", *options)) for j in jobs
            ]

    def seconds(self, jobs: list[str]) -> list[float]:
        with self.started(jobs) as processes:
            return times_of(processes)

    def route(self, pattern: str) -> None:
        for job in self.jobs():
            on("h0", "wiresum", "route", "add", job, "--hosts", job, "--pattern", pattern)

    def wire_seconds(self) -> float:
        frames = 2 * (self.size - 1) / self.size * SIZE / SEGMENT_BYTES
        return frames * FRAME_BYTES * 8 / (FABRIC.mbit * 1e6)


CASES = [Case(4, True), Case(4, False), Case(8, True), Case(8, False), Case(16, False)]


def on(node: str, *command: object) -> str:
    return output_of("exec", node, "--", *command)


def times_of(processes: list[Popen[bytes]]) -> list[float]:
    return FABRIC.checked([json.loads(process.communicate()[0]) for process in processes])


@contextmanager
def fabric(routing: str | None) -> Iterator[None]:
    network = replace(FABRIC, options=f"{FABRIC.options} --routing {routing or 'ecmp'}")
    with network.up(agents=routing is not None):
        limit_bundles(2)
        yield


def under_ecmp(case: Case) -> list[float]:
    means = []
    with fabric(None):
        for seed in range(SEEDS):
            for leaf in range(LEAVES):
                setting = f"net.ipv4.fib_multipath_hash_seed={1 + seed * LEAVES + leaf}"
                on(f"leaf{leaf}", "sysctl", setting)
            means.append(statistics.mean(case.seconds(case.jobs())))
    return means


def uplink_bytes() -> list[int]:
    shown = (on(leaf, "ip", "-j", "-s", "link", "show", f"to-{spine}") for leaf, spine in LINKS)
    return [json.loads(one)[0]["stats64"]["tx"]["bytes"] for one in shown]


def astray(sent: list[int]) -> float:
    """The part of the uplinks' bytes that is not where `route show` has the flows."""
    planned = dict.fromkeys(LINKS, 0)
    for job in json.loads(on("h0", "wiresum", "route", "show", "--json"))["jobs"]:
        for flow in job["flows"]:
            planned[f"leaf{int(flow['from'][1:]) // LEAVES}", flow["via"]] += flow["rate_bps"]
    parts = zip(sent, planned.values(), strict=True)
    return sum(abs(a / sum(sent) - b / sum(planned.values())) for a, b in parts) / 2


def routing() -> Rows:
    yield (
        *("Jobs", "ECMP, ms", "Its least and most", "Routed, ms", "Ratio", "Goal"),
        *("The slowest's speed, of that alone", "Goal", "The wire's, ms", "Bytes astray"),
    )
    for case in [*CASES, Case(8, False, "halving-doubling")]:
        hashed = under_ecmp(case)
        with fabric("colouring"):
            case.route(case.pattern)
            before = uplink_bytes()
            together = case.seconds(case.jobs())
            lost = astray([b - a for a, b in zip(before, uplink_bytes(), strict=True)])
            alone = [case.seconds([job])[0] for job in case.jobs()]
        ours, theirs, is_ring = statistics.mean(together), statistics.mean(hashed), case in CASES
        worst = min(a / b for a, b in zip(alone, together, strict=True))
        yield (
            *(case, ms(theirs), f"{ms(min(hashed))} to {ms(max(hashed))}", ms(ours)),
            *judged(theirs / ours, 2 if is_ring else None),
            *judged(worst, 1 / 1.1 if is_ring else None),
            *(ms(case.wire_seconds()), f"{lost:.1%}"),
        )


def routings() -> Rows:
    choices = [("colouring", "observed"), ("mfp", "ring"), ("modulo", "ring")]
    yield "Jobs", *(f"{name}, {pattern}" for name, pattern in choices)
    for case in CASES:
        cells = []
        for name, pattern in choices:
            with fabric(name):
                case.route(pattern)
                if pattern == "observed":
                    case.seconds(case.jobs())
                cells.append(ms(statistics.mean(case.seconds(case.jobs()))))
        yield case, *cells


def failed_link() -> Rows:
    yield "The link that fails", "The last route changes after, ms", "Goal", "A call, ms"
    case = CASES[0]
    for leaf in ("leaf0", "leaf2"):
        with fabric("colouring"), ExitStack() as stack:
            case.route("ring")
            watch = ["ip", "-ts", "monitor", "route"]
            monitors = [
                stack.enter_context(running("exec", f"leaf{i}", "--", *watch))
                for i in range(LEAVES)
            ]
            with case.started(case.jobs(), 3 * CALLS) as processes:
                time.sleep(3)
                start = datetime.now().astimezone()
                output_of("link", leaf, "spine1", "down")
                time.sleep(2)
                for monitor in monitors:
                    monitor.terminate()
                seconds = statistics.mean(times_of(processes))
            lines = b"".join(monitor.communicate()[0] for monitor in monitors).decode()
        last = max(re.findall(r"^\[(\S+)\] .* proto 77", lines, re.MULTILINE))
        taken = (datetime.fromisoformat(last).astimezone() - start).total_seconds()
        yield f"{leaf} to spine1", ms(taken), "under 1000" + ", missed" * (taken >= 1), ms(seconds)
