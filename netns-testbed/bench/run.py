"""`make bench`: prints a table for each named group of measurements, or for all of them."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

from network import BUILD, HERE, Network, Sweep, testbed
from peers import best_peers

KIB, MIB = 1 << 10, 1 << 20
ROUTER = Network()
PACKET_BITS = 8 * 1440

Rows = Iterator[tuple[object, ...]]
COMPARISON = ("Network", "Call", "wiresum, ms", "Best peer", "ms", "Ratio", "Goal")


def size_text(size: int) -> str:
    for unit, name in ((MIB, "MiB"), (KIB, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return f"{size:,} B"


def ms(seconds: float) -> str:
    return f"{1e3 * seconds:.{3 if seconds < 0.01 else 1}f}"


def verdict(value: float, goal: float | None) -> str:
    return "" if goal is None else f"{goal:g}" if value >= goal else f"{goal:g}, missed"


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
        yield (
            where,
            call,
            ms(ours),
            peer.name,
            ms(peer.seconds),
            f"{ratio:.2f}",
            verdict(ratio, goal),
        )


def router() -> Rows:
    yield COMPARISON
    sizes = {64: 2, 4 * KIB: 2, 100_004: None, 8 * MIB: 1.7}
    yield from compare(ROUTER, sizes)
    yield from compare(ROUTER, dict.fromkeys(sizes), torch=True)
    yield from compare(ROUTER, {8 * MIB: 1.65}, "bfloat16")
    yield from compare(replace(ROUTER, hosts=16, mbit=100), {4 * MIB: 1.8})
    yield from compare(replace(ROUTER, mbit=1000), {8 * MIB: None})


def training() -> Rows:
    yield "Backend", "Step, ms", "Test accuracy", "Ratio", "Goal"
    reports = {}
    for backend in ("gloo", "wiresum"):
        with ROUTER.up(agents=backend == "wiresum"):
            script = [sys.executable, HERE.parent / "demo/train.py", backend, "--json"]
            (reports[backend],) = ROUTER.run(*script)
    for backend, report in reports.items():
        ratio = reports["gloo"]["seconds"] / report["seconds"]
        goal = verdict(ratio, 1.5 if backend == "wiresum" else None)
        yield backend, ms(report["seconds"]), f"{report['accuracy']:.2%}", f"{ratio:.2f}", goal


def loss() -> Rows:
    yield "Loss on every link", "8 MiB, ms", "Share of the lossless speed", "Goal"
    times = []
    for percent, goal in ((0, None), (0.1, 0.85), (1, 0.5), (5, None)):
        network = replace(ROUTER, options=f"--loss {percent}%")
        with network.up(agents=True):
            times += Sweep(network, [8 * MIB]).through_c()
        share = times[0] / times[-1]
        yield f"{percent}%", ms(times[-1]), f"{share:.2f}", verdict(share, goal)


def memory() -> Rows:
    yield "Tensor", "Peak memory beyond the input and the output, MiB"
    with replace(ROUTER, hosts=2, mbit=10_000).up(agents=True):
        for size in (MIB, 64 * MIB, 1024 * MIB):
            timed = ["time", "-o", "/dev/stdout", "-f", '{"kib": %M}']
            lines = testbed("run", "--", *timed, "wiresum", "bench", "-s", size, "-r", 1)
            peak = max(line["kib"] for line in lines) * KIB
            yield size_text(size), f"{(peak - 2 * size) / MIB:.1f}"


def xdp() -> Rows:
    yield "Input", "Call", "Wide chunks", "As reported, ns", "Net, ns", "Net Gbit/s", "Goal"
    printed = subprocess.check_output([BUILD / "bench/xdp_speed", BUILD / "gradients.f32"])
    for row in map(json.loads, printed.splitlines()):
        net_ns = row["packet_ns"] - row["empty_ns"]
        gbit = PACKET_BITS / net_ns
        goal = verdict(gbit, 15 if row["input"] == "real gradients" else None)
        call = f"{row['type']} {row['op']}"
        yield (
            row["input"],
            call,
            f"{row['wide']:.0%}",
            row["packet_ns"],
            net_ns,
            f"{gbit:.1f}",
            goal,
        )


GROUPS: list[Callable[[], Rows]] = [router, training, loss, memory, xdp]


def main() -> None:
    groups = {group.__name__: group for group in GROUPS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="GROUP", help=", ".join(groups))
    names = parser.parse_args().names or list(groups)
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
