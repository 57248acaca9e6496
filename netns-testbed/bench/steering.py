"""A running job on `leaf-spine`, while its links fill up or slow down, live and simulated."""

import bisect
import json
import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

from cells import MIB, Rows, judged, ms
from network import BUILD, HERE, Network, folder, output_of, running, simulate
from plots import plot_lines

FABRIC = Network("leaf-spine", hosts=16, mbit=50)
LEAVES = 4
CALL_BYTES = MIB
LOAD = 0.8
TURN_SECONDS = 5
SLOW_MBIT = 10


@dataclass(frozen=True)
class Case:
    name: str
    seconds: int = 30
    busy: tuple[str, ...] = ()  # the spines that other traffic takes in turn
    slows: bool = False  # leaf1's link to spine0, after one turn

    def simulated(self) -> list[str]:
        options = ["--duration", f"{self.seconds}s", "--size", str(CALL_BYTES)]
        if self.busy:
            options += ["--busy", ",".join(self.busy), "--load", f"{LOAD:.0%}"]
        if self.slows:
            options += ["--slow", f"leaf1,spine0,{SLOW_MBIT}mbit,{TURN_SECONDS}s"]
        return [FABRIC.preset, "--rate", f"{FABRIC.mbit}mbit", *options]


MOVING = Case("traffic that moves", busy=("spine0", "spine1"))
STAYING = Case("traffic that stays", 10, busy=("spine0",))
SLOWING = Case("a link that slows", 20, slows=True)
QUIET = Case("quiet", 60)


@dataclass(frozen=True)
class Run:
    """Its times are from the start of the case."""

    ends: list[float]  # of calls, with one on each side of the case
    changes: list[float]
    seconds: int

    def _calls_by(self, moment: float) -> float:
        at = bisect.bisect(self.ends, moment)
        return at + (moment - self.ends[at - 1]) / (self.ends[at] - self.ends[at - 1])

    def call_seconds(self) -> float:
        return self.seconds / (self._calls_by(self.seconds) - self._calls_by(0))

    def reaction(self, case: Case) -> float:
        """The longest from a disturbance to the next change."""
        moments = [TURN_SECONDS] if case.slows else range(0, self.seconds, TURN_SECONDS)
        return max(
            min((change - moment for change in self.changes if change >= moment), default=math.inf)
            for moment in moments
        )


def port_of(node: str, towards: str) -> str:
    shown = output_of("exec", node, "--", "ip", "-j", "-4", "address", "show", f"to-{towards}")
    return str(json.loads(shown)[0]["addr_info"][0]["local"])


@contextmanager
def other_traffic(case: Case) -> Iterator[None]:
    """Each leaf sends to the next through the spine, which loads all its links both ways."""
    with ExitStack() as stack:
        for leaf in range(LEAVES if case.busy else 0):
            ports = [port_of(f"leaf{(leaf + 1) % LEAVES}", spine) for spine in case.busy]
            script = [HERE / "background.py", LOAD * FABRIC.mbit, 300, TURN_SECONDS, *ports]
            stack.enter_context(running("exec", f"leaf{leaf}", "--", sys.executable, *script))
        yield


def watch(case: Case, start: float) -> list[float]:
    """Sits through the case, and returns when the controller saw plans come into use."""
    changes, must_slow = [], case.slows
    with (folder() / "leaf0.log").open() as log:
        while (now := time.monotonic() - start) < case.seconds:
            changes += [now for line in log.readlines() if "is on plan" in line and now > 0]
            if must_slow and now >= TURN_SECONDS:
                output_of("link", "leaf1", "spine0", "rate", f"{SLOW_MBIT}mbit")
                must_slow = False
            time.sleep(0.01)
    return changes


@cache
def live(case: Case, planner: str) -> Run:
    network = replace(FABRIC, options=f"--planner {planner}")
    command = [BUILD / "bench/call_log", CALL_BYTES, 300]
    with network.up(agents=True), other_traffic(case), running("run", "--", *command) as job:
        assert job.stdout
        ends = [json.loads(job.stdout.readline())["end"] for _ in range(3)]
        start = (time.monotonic() // TURN_SECONDS + 1) * TURN_SECONDS
        changes = watch(case, start)
        while ends[-1] <= start + case.seconds:
            ends.append(json.loads(job.stdout.readline())["end"])
    return Run([end - start for end in ends], changes, case.seconds)


def steering() -> Rows:
    yield "Case", "Planner", "1 MiB, ms", "Changes", "Simulated, ms", "Agreement", "Goal"
    for case, planners in (
        (MOVING, ("stripe", "even", "agg", "agg-roaming")),
        (SLOWING, ("stripe", "even", "agg")),
        (STAYING, ("stripe",)),
        (QUIET, ("stripe",)),
    ):
        simulated = simulate(*case.simulated())
        for planner in planners:
            run, guess = live(case, planner), simulated[planner]["seconds"]
            taken = run.call_seconds()
            agreement = judged(1 - abs(guess / taken - 1), 0.85)
            yield case.name, planner, ms(taken), len(run.changes), ms(guess), *agreement


def steering_goals() -> Rows:
    yield "The default planner", "With traffic that moves", "With a link that slows", "Goal"

    def ratios(planner: str) -> list[float]:
        return [
            live(case, "stripe").call_seconds() / live(case, planner).call_seconds()
            for case in (MOVING, SLOWING)
        ]

    told = live(STAYING, "stripe").call_seconds()
    ours = [live(case, "stripe") for case in (MOVING, SLOWING)]
    for name, figures, most in (
        ("its time, over even striping's", ratios("even"), 0.5),
        ("over AGG's", ratios("agg"), 1),
        ("over a plan's that knows", [run.call_seconds() / told for run in ours], 1.15),
        ("its slowest reaction, s", list(map(Run.reaction, ours, (MOVING, SLOWING))), 1),
    ):
        cells = [f"{figure:.2f}" + ", missed" * (figure > most) for figure in figures]
        yield name, *cells, f"at most {most}"
    lines = {
        planner: [(end, 1e3 * (end - start)) for start, end in pairwise(live(MOVING, planner).ends)]
        for planner in ("agg", "even", "stripe")
    }
    plot_lines("steering", "a call of 1 MiB, ms", MOVING.seconds, lines)
