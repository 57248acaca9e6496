"""The learners and the embedders in the simulator alone."""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from cells import Rows, judged, ms
from edge_sites import from_gml, from_positions
from network import printed_by_test, simulate
from plots import plot_curves
from public_data import MISSING, find, write_times

ROUNDS, REQUESTS = 8000, 1000
PAPERS_GAINS = {"longest-wait": "+73%", "highest-utility": "+36%", "lowest-cost": "+28%"}
FIXED = ("nrm", "grc", "random")
TARGET = 0.6
INSTANCES = 30


def _curve(values: list[float], end: int) -> list[tuple[float, float]]:
    return [(end * (i + 1) / len(values), value) for i, value in enumerate(values)]


def _at_most(value: float, goal: float) -> str:
    return f"{value:.2f}" + ", missed" * (value > goal)


def learners() -> Rows:
    yield (
        *("Learner", "Reward", "Regret", "ESDP's gain over it", "The paper's", "The default's"),
        *("Regret at capacity 3", "On recorded times: of the gap from random to the oracle"),
    )
    rows, larger = simulate("hosts"), simulate("hosts", "--capacity", 3)
    recorded = _on_recorded_times()
    for name, row in rows.items():
        gains = [f"{rows[one]['reward'] / row['reward'] - 1:+.0%}" for one in ("esdp", "thompson")]
        closed = 1 - recorded[name]["regret"] / recorded["random"]["regret"] if recorded else None
        yield (
            *(name, f"{row['reward']:.0f}", f"{row['regret']:.0f}", gains[0]),
            *(PAPERS_GAINS.get(name, ""), gains[1], f"{larger[name]['regret']:.0f}"),
            MISSING if closed is None else f"{closed:.0%}",
        )
    curves = {name: _curve(row["regrets"], ROUNDS) for name, row in rows.items()}
    plot_curves("regret", "round", "regret", curves, "set logscale y")


def _on_recorded_times() -> dict[str, Any]:
    sources = [found for job in (1, 2) if (found := find(f"job_{job}_norm.csv"))]
    with tempfile.NamedTemporaryFile() as times:
        if sources:
            write_times(sources, 16, range(0, 16, 4), Path(times.name))
        return simulate("hosts", "--times", times.name) if sources else {}


def learner_goals() -> Rows:
    yield (
        *("Capacity", "Edges that fit", "Regret, of ESDP's (0.1)", "Of esdp-first's (0.7)"),
        *("Of esdp-first-lean's", "A decision, us", "ESDP's", "Ratio", "Goal"),
    )
    for capacity in (0, 3, 6):
        names = "thompson,esdp,esdp-first,esdp-first-lean"
        options = ["--capacity", capacity] * bool(capacity) + ["--seeds", 3] * (capacity > 3)
        ours, esdp, first, lean = simulate("hosts", "--learner", names, *options).values()
        yield (
            *(capacity or "1 or 2", ours["most"], _at_most(ours["regret"] / esdp["regret"], 0.1)),
            *(_at_most(ours["regret"] / first["regret"], 0.7),),
            f"{ours['regret'] / lean['regret']:.2f}",
            *(f"{1e6 * row['seconds']:.2f}" for row in (ours, esdp)),
            *judged(esdp["seconds"] / ours["seconds"], 100, digits=0),
        )


def _best_fixed(arguments: list[object]) -> tuple[str, Any]:
    rows = {
        f"{name}, {'wired' if wired else 'widened'}": row
        for wired in ([], ["--wired"])
        for name, row in simulate("edge", *arguments, "--embedder", ",".join(FIXED), *wired).items()
    }
    return max(rows.items(), key=lambda item: item[1]["accepted"])


def _load_for_target(arguments: list[object]) -> int:
    low, high = 1, 2048
    while high - low > max(low // 50, 1):
        load = round((low * high) ** 0.5)
        is_light = _best_fixed([*arguments, "--load", load])[1]["accepted"] > TARGET
        low, high = (load, high) if is_light else (low, load)
    return high


def embedders() -> Rows:
    yield (
        *("Sites", "Compute, up to", "Load", "Best fixed", "Accepts", "alternating", "priced"),
        *("Ratio", "Goal", "Refused for compute", "A request, ms", "At most (50)"),
    )
    waxman, melbourne = find("waxman100.gml"), find("melbourne-cbd.csv")
    if not waxman or not melbourne:
        yield MISSING, *[""] * 11
        return
    maps = {"Waxman": from_gml(waxman), "Melbourne": from_positions(melbourne)}
    for name, compute in (("Waxman", 20), ("Melbourne", 20), ("Waxman", 5)):
        with tempfile.NamedTemporaryFile() as fabric:
            maps[name].write(Path(fabric.name))
            arguments: list[object] = [fabric.name, "--job-compute", compute]
            load = _load_for_target(arguments)
            arguments += ["--load", load, "--seeds", 5]
            best, fixed = _best_fixed(arguments)
            rows = simulate("edge", *arguments, "--embedder", "alternating,priced") | {best: fixed}
        ours = rows["priced"]
        yield (
            *(name, compute, load, best),
            *(f"{rows[one]['accepted']:.1%}" for one in (best, "alternating", "priced")),
            *judged(ours["accepted"] / fixed["accepted"], 1.25 if compute == 20 else None),
            *(f"{ours['short_of_compute']:.1%}", ms(ours["seconds"]), ms(ours["most_seconds"])),
        )
        curves = {one: _curve(row["by_then"], REQUESTS) for one, row in rows.items()}
        plot_curves(f"{name.lower()}-{compute}", "requests", "accepted so far", curves)


def tree_costs() -> Rows:
    yield "Trees", "Cost over the optimum's", "Goal", "At worst", "Refused, though one exists"
    printed = printed_by_test("tests/sim/test_placing.py", "optimum", INSTANCES=INSTANCES)
    found = next(json.loads(line) for line in printed.splitlines() if line[:1] == "{")
    ratios = found["ratios"]
    mean = f"{statistics.mean(ratios):.3f}"
    yield len(ratios), mean, "at most 1.05", f"{max(ratios):.2f}", found["missed"]
