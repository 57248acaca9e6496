"""Compression, and tensors that are mostly zeros."""

import math
import statistics
import sys
from dataclasses import replace
from typing import Any

from cells import MIB, Rows, judged, ms, size_text
from network import BUILD, FRAME_BYTES, HERE, SEGMENT_BYTES, Network, Sweep
from peers import best_peers, tune_tcp

ROUTER = Network()
STEPS, SEEDS = 200, 3
TARGET = 0.84
WAITING = 0.75  # of a step, for Gloo with bfloat16

Curve = list[list[float]]


def compression() -> Rows:
    yield (
        *("WIRESUM_COMPRESS", "8 MiB float32, ms", "Ratio to the best peer", "Goal"),
        *("To Gloo with bfloat16", "Goal"),
    )
    (whole,) = best_peers(ROUTER, (8 * MIB,), "float32")
    (half,) = best_peers(ROUTER, (4 * MIB,), "bfloat16")
    for mode, share, goals in (("bf16", 1 / 2, (None, None)), ("int8", 1 / 4, (6, 3))):
        with ROUTER.up(agents=True):
            (ours,) = Sweep(ROUTER, [8 * MIB]).with_settings([f"WIRESUM_COMPRESS={mode}"], share)
        ratios = (*judged(whole.seconds / ours, goals[0]), *judged(half.seconds / ours, goals[1]))
        yield mode, ms(ours), *ratios


def embeddings() -> Rows:
    yield "Table", "Rows touched", "wiresum, ms", "Gloo, ms", "Ratio", "Goal"
    sweep = Sweep(ROUTER, [MIB, 8 * MIB])
    with ROUTER.up(agents=False):
        gloo = tune_tcp(sweep)
    with ROUTER.up(agents=True):
        for touched, goal in ((0.01, None), (0.1, 5), (0.5, None), (0.9, None), (1, None)):
            times = sweep.through_torch("wiresum", touched)
            for size, ours, peer in zip(sweep.sizes, times, gloo, strict=True):
                ratio = judged(peer / ours, goal)
                yield size_text(size), f"{touched:.0%}", ms(ours), ms(peer), *ratio


def own_zeros() -> Rows:
    """Each rank touches rows of its own, so most of what it would send is zero."""
    yield "Rows that a rank touches", "Who sums", "wiresum, ms", "Gloo, ms", "Ratio"
    sweep = Sweep(ROUTER, [8 * MIB])
    with ROUTER.up(agents=False):
        (peer,) = tune_tcp(sweep)
    for agents, who in ((True, "the router"), (False, "the hosts")):
        with ROUTER.up(agents):
            for touched in (0.1, 0.5):
                (ours,) = sweep.through_torch("wiresum", touched, apart=True)
                yield f"{touched:.0%}", who, ms(ours), ms(peer), f"{peer / ours:.2f}"


def _train(network: Network, backend: str, *arguments: object) -> list[Any]:
    script = ["env", f"PYTHONPATH={HERE.parent / 'demo'}:{BUILD / 'python'}", sys.executable]
    return network.run(*script, HERE / "to_accuracy.py", backend, *arguments)


def _step_seconds(curve: Curve, steps: int) -> float:
    """After the first stretch, in which DDP arranges its buckets."""
    return (curve[-1][0] - curve[0][0]) * len(curve) / (len(curve) - 1) / steps


def _seconds_to_target(curve: Curve) -> float:
    """Between the tests on either side."""
    for (start, low), (end, high) in zip([[0.0, 0.0], *curve], curve, strict=False):
        if high >= TARGET:
            return start + (end - start) * (TARGET - low) / (high - low)
    return math.inf


def _choose_network(model: str) -> Network:
    """From a step's time with no sums. The rate is right for a ring that fills it."""
    with ROUTER.up(agents=False):
        (alone,) = _train(ROUTER, "gloo", model, STEPS, 1, "none")
    computing = _step_seconds(alone["curve"], STEPS)
    bits = 16 * alone["count"] * 2 * (ROUTER.hosts - 1) / ROUTER.hosts * FRAME_BYTES / SEGMENT_BYTES
    mbit = bits / (computing * WAITING / (1 - WAITING)) / 1e6
    return replace(ROUTER, mbit=round(mbit))


def _finals(curves: list[Curve]) -> tuple[float, float]:
    """The mean and its standard error, in points."""
    points = [100 * curve[-1][1] for curve in curves]
    return statistics.mean(points), statistics.stdev(points) / math.sqrt(len(points))


def to_accuracy() -> Rows:
    yield (
        *("Model", "Mbit", "Sums", "A step, ms", "Waiting", f"To {TARGET:.0%}, s", "Ratio"),
        *("Goal", "Final accuracy, %"),
    )
    for model in ("convolutional", "transformer"):
        network = _choose_network(model)
        curves: dict[str, list[Curve]] = {}
        for backend, *methods in (("gloo", "none", "bf16"), ("wiresum", "float32", "int8")):
            with network.up(agents=backend == "wiresum"):
                if backend == "gloo":
                    tune_tcp(Sweep(network, [MIB // 2], rounds=3))
                for run in _train(network, backend, model, STEPS, SEEDS, *methods, "powersgd"):
                    curves.setdefault(f"{backend}, {run['method']}", []).append(run["curve"])
        computing = statistics.mean(_step_seconds(one, STEPS) for one in curves.pop("gloo, none"))
        times = {name: statistics.mean(map(_seconds_to_target, curves[name])) for name in curves}
        for name, seeds in curves.items():
            step = statistics.mean(_step_seconds(curve, STEPS) for curve in seeds)
            ratio = judged(times["gloo, bf16"] / times[name], 2 if "int8" in name else None)
            yield (
                *(model, network.mbit, name, ms(step), f"{1 - computing / step:.0%}"),
                *(
                    f"{times[name]:.1f}".replace("inf", "not with every seed"),
                    *ratio,
                    "{:.2f} ± {:.2f}".format(*_finals(seeds)),
                ),
            )
