"""Unchanged programs: each against the library that it would use without us."""

import math
import re
from dataclasses import replace

from cells import KIB, MIB, Rows, judged, ms, size_text
from network import BUILD, SHIM, Network, Sweep, output_of
from peers import Peer, best_of_mpi, tune_tcp

ROUTER = Network()
SIZES = [4, 64, KIB, 1444, 16 * KIB, 100_004, MIB, 8 * MIB, 64 * MIB]
NOT_SLOWER = 1 / 1.1


def plain_mpi(sweep: Sweep) -> list[float]:
    return sweep.through_mpi(0)


def mpi() -> Rows:
    yield "Call", "With the shim, ms", "Open MPI's best", "ms", "Ratio", "Goal"
    goals = {64: 2, 8 * MIB: 1.7}
    sweep = Sweep(ROUTER, list(goals))
    with ROUTER.up(agents=False):
        tune_tcp(replace(sweep, rounds=1), lambda one: one.through_mpi(5))
        peers = best_of_mpi(sweep, [Peer(math.inf, "")] * len(goals))
    with ROUTER.up(agents=True):
        times = sweep.through_shim()
    for (size, goal), ours, peer in zip(goals.items(), times, peers, strict=True):
        ratio = judged(peer.seconds / ours, goal)
        yield size_text(size), ms(ours), peer.name, ms(peer.seconds), *ratio


def mpi_sizes() -> Rows:
    yield "Call", "Open MPI, ms", "With the shim", "Ratio", "Goal", "With no agent", "Ratio"
    sweep = Sweep(ROUTER, SIZES, rounds=3)
    with ROUTER.up(agents=False):
        plain, on_hosts = plain_mpi(sweep), sweep.through_shim()
    with ROUTER.up(agents=True):
        in_xdp = sweep.through_shim()
    for size, peer, ours, hosts in zip(SIZES, plain, in_xdp, on_hosts, strict=True):
        ratio = judged(peer / ours, NOT_SLOWER)
        yield size_text(size), ms(peer), ms(ours), *ratio, ms(hosts), f"{peer / hosts:.2f}"


def mpi_elsewhere() -> Rows:
    """Where the sums go over MPI's own messages."""
    yield "Case", "Open MPI, us", "With the shim, us", "Ratio"

    def row(case: str, peer: float, ours: float) -> tuple[str, ...]:
        return case, f"{1e6 * peer:.1f}", f"{1e6 * ours:.1f}", f"{peer / ours:.2f}"

    with ROUTER.up(agents=False):
        (peer,) = ROUTER.mpirun(BUILD / "bench/mpi_churn")
    with ROUTER.up(agents=True):
        (ours,) = ROUTER.mpirun(*SHIM, BUILD / "bench/mpi_churn")
    yield row("make, use once and free a communicator", peer["seconds"], ours["seconds"])
    one_host = Network(hosts=1, ranks_per_host=2)
    with one_host.up(agents=False):
        for dtype in ("float32", "float64"):
            sweep = Sweep(one_host, [8, 4 * KIB, 8 * MIB], dtype)
            pairs = zip(sweep.in_shared_memory(), sweep.in_shared_memory(*SHIM), strict=True)
            for size, pair in zip(sweep.sizes, pairs, strict=True):
                yield row(f"2 ranks of one host, {size_text(size)} {dtype}", *pair)


def torch_sizes() -> Rows:
    yield "Call", "Gloo, ms", "wiresum, ms", "Ratio", "Goal", "With no agent", "Ratio"
    sweep = Sweep(ROUTER, SIZES, rounds=3)
    with ROUTER.up(agents=False):
        gloo, on_hosts = sweep.through_torch("gloo"), sweep.through_torch("wiresum")
    with ROUTER.up(agents=True):
        in_xdp = sweep.through_torch("wiresum")
    for size, peer, ours, hosts in zip(SIZES, gloo, in_xdp, on_hosts, strict=True):
        ratio = judged(peer / ours, NOT_SLOWER)
        yield size_text(size), ms(peer), ms(ours), *ratio, ms(hosts), f"{peer / hosts:.2f}"


def doctor() -> Rows:
    yield "Network", "The gain that the doctor gives"
    for network, agents in ((ROUTER, True), (ROUTER, False), (replace(ROUTER, mbit=1000), True)):
        with network.up(agents):
            (gain,) = re.findall("gain: (.*):", output_of("run", "--", "wiresum", "doctor"))
        yield f"{network}{'' if agents else ', no agents'}", gain
