"""The best that Gloo and Open MPI can do on a network with nothing of ours attached."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from network import Network, Sweep, Times, testbed

ANY_SEGMENTS = 65535
MPI_ALGORITHMS = (
    "default",
    "linear",
    "reduce and broadcast",
    "recursive doubling",
    "ring",
    "segmented ring",
    "Rabenseifner",
)


def is_contender(trial: float, lead: float) -> bool:
    """Whether an algorithm gets a full measurement. Trials of short calls are the noisy ones."""
    return trial < lead * (1.3 if lead < 0.3 else 1.05)


class Peer(NamedTuple):
    seconds: float
    name: str


def through_gloo(sweep: Sweep) -> Times:
    return sweep.through_torch("gloo")


def tune_tcp(sweep: Sweep, run: Callable[[Sweep], Times] = through_gloo) -> Times:
    """
    Times a peer with the kernel's bundles of segments, and with bundles that a wire's burst holds,
    which cost far less CPU. Leaves the hosts with whichever suits the largest size.
    """
    times = {}
    for segments in bundle_sizes(sweep.network):
        limit_bundles(segments)
        times[segments] = run(sweep)
    limit_bundles(min(times, key=lambda segments: times[segments][-1]))
    return [min(pair) for pair in zip(*times.values(), strict=True)]


def bundle_sizes(network: Network) -> tuple[int, int]:
    return ANY_SEGMENTS, max(network.mbit // 25, 2)


def limit_bundles(segments: int) -> None:
    testbed("run", "--", "ip", "link", "set", "eth0", "gso_max_segs", segments)


def best_of_mpi(sweep: Sweep, best: list[Peer]) -> list[Peer]:
    """Improves on `best` wherever one of Open MPI's algorithms can."""
    trials = [replace(sweep, rounds=1).through_mpi(n) for n in range(len(MPI_ALGORITHMS))]
    for i, size in enumerate(sweep.sizes):
        lead = min(best[i].seconds, *(trial[i] for trial in trials))
        for number, name in enumerate(MPI_ALGORITHMS):
            if is_contender(trials[number][i], lead):
                (seconds,) = replace(sweep, sizes=[size]).through_mpi(number)
                best[i] = min(best[i], Peer(seconds, f"Open MPI, {name}"))
    return best


@cache
def best_peers(network: Network, sizes: tuple[int, ...], dtype: str) -> list[Peer]:
    sweep = Sweep(network, sizes, dtype)
    with network.up(agents=False):
        best = [Peer(seconds, "Gloo") for seconds in tune_tcp(sweep)]
        return best_of_mpi(sweep, best) if dtype == "float32" else best  # it has no 16-bit floats
