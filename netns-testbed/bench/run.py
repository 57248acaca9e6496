"""`make bench`: prints a table for each named group of measurements, or for all but `gpu`."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import fewer_bits
import guest
import interfaces
import placing
import placing_sim
import planning
import routing
import routing_sim
import slots
import steering
import telemetry
from against_nccl import gpu
from cells import KIB, MIB, Rows, judged, ms, size_text
from everything import everything
from fairness import shares
from network import (
    BUILD,
    FRAME_BYTES,
    HERE,
    PAYLOAD_BYTES,
    Network,
    Sweep,
    agents_seconds,
    running,
    testbed,
)
from peers import best_peers

ROUTER = Network()
SIDECAR = Network("sidecar")
BLOCK_VALUES = 45 * 31  # in a packet

COMPARISON = ("Network", "Call", "wiresum, ms", "Best peer", "ms", "Ratio", "Goal")


def compare(
    network: Network,
    goals: dict[int, float | None],
    dtype: str = "float32",
    agents: bool = True,
    torch: bool = False,
) -> Rows:
    peers = best_peers(network, tuple(goals), dtype)
    sweep = Sweep(network, list(goals), dtype)
    with network.up(agents):
        times = sweep.through_torch("wiresum") if torch else sweep.through_c()
    for (size, goal), ours, peer in zip(goals.items(), times, peers, strict=True):
        ratio = peer.seconds / ours
        where = f"{network}{'' if agents else ', no agents'}"
        call = f"{size_text(size)} {dtype}, {'PyTorch' if torch else 'C'}"
        yield where, call, ms(ours), peer.name, ms(peer.seconds), *judged(ratio, goal)


def router() -> Rows:
    yield COMPARISON
    sizes = {64: 2, 4 * KIB: 2, 100_004: None, 8 * MIB: 1.7}
    yield from compare(ROUTER, sizes)
    yield from compare(ROUTER, dict.fromkeys(sizes), torch=True)
    yield from compare(ROUTER, {8 * MIB: 1.65}, "bfloat16")
    yield from compare(replace(ROUTER, hosts=16, mbit=100), {4 * MIB: 1.8})


def fast_links() -> Rows:
    yield COMPARISON
    yield from compare(replace(ROUTER, mbit=1000), {8 * MIB: 1.3})
    yield from compare(replace(ROUTER, mbit=0), {8 * MIB: 0.5})
    yield from compare(Network("lan", mbit=0), {8 * MIB: 0.9}, agents=False)


def long_frames() -> Rows:
    yield COMPARISON
    for mbit in (200, 1000, 0):
        yield from compare(Network(mbit=mbit, options="--mtu 9000"), {8 * MIB: None})
    yield from compare(Network("lan", mbit=0, options="--mtu 9000"), {8 * MIB: None}, agents=False)


def sidecar() -> Rows:
    yield COMPARISON
    yield from compare(SIDECAR, {64: None, 8 * MIB: 1.65})


def slow_sidecar() -> Rows:
    """The sidecar takes what its link allows, and the hosts share out the rest."""
    yield (
        "Sidecar's link",
        "8 MiB, ms",
        "LP's bound, ms",
        "Share of it",
        "Goal",
        "Ratio to the best peer",
        "Goal",
    )
    peer = best_peers(SIDECAR, (64, 8 * MIB), "float32")[-1]
    hosts = SIDECAR.hosts
    for times in (1, 2, 4):
        network = replace(SIDECAR, options=f"--sidecar-rate {times * SIDECAR.mbit}mbit")
        with network.up(agents=True):
            (ours,) = Sweep(network, [8 * MIB]).through_c()
        rate = times / hosts + (1 - times / hosts) * hosts / (2 * (hosts - 1))
        bound = 8 * MIB / PAYLOAD_BYTES * FRAME_BYTES * 8 / (rate * SIDECAR.mbit * 1e6)
        share, ratio = bound / ours, peer.seconds / ours
        yield f"{times}x", ms(ours), ms(bound), *judged(share, 1 / 1.1), *judged(ratio, 1)


def lan() -> Rows:
    yield COMPARISON
    for agents in (True, False):
        yield from compare(replace(ROUTER, preset="lan"), {64: 1, 8 * MIB: 0.95}, agents=agents)


def levels() -> Rows:
    yield COMPARISON
    yield from compare(Network("leaf-spine", hosts=16, mbit=100), {8 * MIB: 1.75})
    yield from compare(Network("leaf-spine", hosts=16, mbit=200), {8 * MIB: 1.75})
    yield from compare(replace(ROUTER, hosts=4, ranks_per_host=4), {8 * MIB: 1.6})


def edge() -> Rows:
    """A round trip of 20 ms to the router, and then one of 20 ms between hosts."""
    yield COMPARISON
    for delay in ("10ms", "5ms"):
        yield from compare(Network(hosts=4, mbit=50, options=f"--delay {delay}"), {8 * MIB: 1.4})


def sharing() -> Rows:
    yield "CUBIC's direction", "The job's share", "Goal", "CUBIC's share", "Goal"
    for direction in ("from the host", "to the host"):
        job, flow = shares(replace(ROUTER, options="--queue 5ms"), direction == "to the host")
        yield direction, *judged(job, 0.35), *judged(flow, 0.35)


def training() -> Rows:
    yield "Backend", "Step, ms", "Test accuracy", "Ratio", "Goal"
    reports = {}
    for backend in ("gloo", "wiresum"):
        with ROUTER.up(agents=backend == "wiresum"):
            script = [sys.executable, HERE.parent / "demo/train.py", backend, "--json"]
            (reports[backend],) = ROUTER.run(*script)
    for backend, report in reports.items():
        ratio = reports["gloo"]["seconds"] / report["seconds"]
        goal = 1.5 if backend == "wiresum" else None
        yield backend, ms(report["seconds"]), f"{report['accuracy']:.2%}", *judged(ratio, goal)


def loss() -> Rows:
    yield "Loss on every link", "8 MiB, ms", "Share of the lossless speed", "Goal"
    times = []
    for percent, goal in ((0, None), (0.1, 0.85), (1, 0.5), (5, None)):
        network = replace(ROUTER, options=f"--loss {percent}%")
        with network.up(agents=True):
            times += Sweep(network, [8 * MIB]).through_c()
        share = times[0] / times[-1]
        yield f"{percent}%", ms(times[-1]), *judged(share, goal)


def memory() -> Rows:
    yield "Tensor", "Peak memory beyond the input and the output, MiB"
    with replace(ROUTER, hosts=2, mbit=10_000).up(agents=True):
        for size in (MIB, 64 * MIB, 1024 * MIB):
            timed = ["time", "-o", "/dev/stdout", "-f", '{"kib": %M}']
            lines = testbed("run", "--", *timed, "wiresum", "bench", "-s", size, "-r", 1)
            peak = max(line["kib"] for line in lines) * KIB
            yield size_text(size), f"{(peak - 2 * size) / MIB:.1f}"


def joining() -> Rows:
    yield "Network", "Joining, s", "Idle, % of a core: all ranks together", "The busiest agent"
    for network in (ROUTER, replace(ROUTER, hosts=64), replace(ROUTER, ranks_per_host=8)):
        argv = ["run", "--ranks-per-host", network.ranks_per_host, "--", BUILD / "bench/idle_job"]
        with network.up(agents=True), running(*argv) as process:
            time.sleep(3)
            before = agents_seconds()
            time.sleep(5)
            agent = max(b - a for a, b in zip(before, agents_seconds(), strict=True)) / 5
            job = json.loads(process.communicate()[0])
        figures = job["join_seconds"], 100 * job["idle"], 100 * agent
        yield network, *(f"{one:.2f}" + ", missed" * (one >= 1) for one in figures)


def xdp() -> Rows:
    yield "Input", "Call", "Wide chunks", "As reported, ns", "Net, ns", "Net Gbit/s", "Goal"
    printed = subprocess.check_output([BUILD / "bench/xdp_speed", BUILD / "gradients.f32"])
    for row in map(json.loads, printed.splitlines()):
        net_ns = row["packet_ns"] - row["empty_ns"]
        carried, goal = (4 * BLOCK_VALUES, 50) if "blocks" in row["type"] else (PAYLOAD_BYTES, 25)
        gbit = judged(8 * carried / net_ns, goal if row["input"] == "real gradients" else None, 1)
        call = f"{row['type']} {row['op']}"
        yield row["input"], call, f"{row['wide']:.0%}", row["packet_ns"], net_ns, *gbit


GROUPS: list[Callable[[], Rows]] = [
    everything,
    router,
    fast_links,
    long_frames,
    interfaces.mpi,
    interfaces.mpi_sizes,
    interfaces.mpi_elsewhere,
    interfaces.torch_sizes,
    interfaces.doctor,
    fewer_bits.compression,
    fewer_bits.embeddings,
    fewer_bits.own_zeros,
    fewer_bits.to_accuracy,
    sidecar,
    slow_sidecar,
    lan,
    levels,
    edge,
    sharing,
    training,
    loss,
    memory,
    joining,
    telemetry.telemetry,
    telemetry.telemetry_cost,
    steering.steering,
    steering.steering_goals,
    planning.baselines,
    planning.lingjun,
    slots.slots,
    slots.models,
    slots.turns,
    slots.trace,
    slots.handovers,
    routing.routing,
    routing.routings,
    routing.failed_link,
    routing_sim.unequal_flows,
    routing_sim.arrivals,
    routing_sim.routing_scale,
    placing.placed_hosts,
    placing.placed_links,
    placing_sim.learners,
    placing_sim.learner_goals,
    placing_sim.embedders,
    placing_sim.tree_costs,
    guest.passing,
    guest.soak,
    xdp,
]


def main() -> None:
    groups = {group.__name__: group for group in (*GROUPS, gpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="GROUP", help=", ".join(groups))
    names = parser.parse_args().names or [group.__name__ for group in GROUPS]
    if unknown := set(names) - set(groups):
        parser.error(f"there is no group {', '.join(unknown)}: try {', '.join(groups)}")
    for name in names:
        print(f"\n## {name}\n")
        for number, row in enumerate(groups[name]()):
            print("|", " | ".join(map(str, row)), "|", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
