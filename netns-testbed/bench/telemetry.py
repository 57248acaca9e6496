"""What INT says of a link, against what the wire's own queueing discipline says."""

import json
import random
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from cells import MIB, Rows, judged, ms
from network import ENVIRONMENT, Network, Sweep, address_of, folder, output_of, running

FABRIC = Network("leaf-spine", hosts=2, mbit=100, options="--leaves 2 --spines 1")
WIRE = "w2b"  # from leaf0 towards spine0
SECONDS = 6
LOOKS_PER_SECOND = 200


def watch_wire() -> tuple[list[Any], float]:
    """Its qdisc at random moments, since regular looks fall in step with TCP, and over how long."""
    argv = ["tc", "-n", f"{ENVIRONMENT['WIRESUM_TESTBED']}-wires", "-j", "-s", "-batch", "-"]
    with tempfile.TemporaryFile("w+") as shown:
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=shown, text=True) as tc:
            start = time.monotonic()
            while (seconds := time.monotonic() - start) < SECONDS:
                print(f"qdisc show dev {WIRE}", file=tc.stdin, flush=True)
                time.sleep(random.expovariate(LOOKS_PER_SECOND))
        shown.seek(0)
        return [one for line in shown for one in json.loads(line) if one["kind"] == "tbf"], seconds


def link() -> Any:
    links = json.loads(output_of("exec", "h0", "--", "wiresum", "show", "--json"))["links"]
    return next(one for one in links if (one["from"], one["to"]) == ("leaf0", "spine0"))


def compare(traffic: str) -> tuple[str, ...]:
    client = ["iperf3", "-c", address_of("spine0"), "-t", 60, *traffic.split()]
    with ExitStack() as stack:
        stack.enter_context(running("exec", "spine0", "--", "iperf3", "-s"))
        time.sleep(1)
        stack.enter_context(running("exec", "leaf0", "--", *client))
        time.sleep(3)
        watched, looks = stack.enter_context(ThreadPoolExecutor()).submit(watch_wire), []
        while not watched.done():
            looks.append(link())
            time.sleep(0.17)
    wire, seconds = watched.result()
    load_bps = 8 * (wire[-1]["bytes"] - wire[0]["bytes"]) / seconds
    queue_ms = statistics.mean(8 * one["backlog"] / FABRIC.mbit / 1e3 for one in wire)
    our_ms = statistics.mean(ours["queue_ns"] / 1e6 for ours in looks)
    our_bps = statistics.mean(ours["load_bps"] for ours in looks)
    is_close = (
        abs(our_ms - queue_ms) <= max(queue_ms / 10, 1) and abs(our_bps / load_bps - 1) <= 0.1
    )
    figures = (queue_ms, our_ms, load_bps / 1e6, our_bps / 1e6)
    return *(f"{figure:.1f}" for figure in figures), "yes" if is_close else "no"


def telemetry() -> Rows:
    yield (
        "Traffic",
        "Queue, ms: the wire's",
        "INT's",
        "Load, Mbit/s: the wire's",
        "INT's",
        "Within 10% or 1 ms",
    )
    for name, traffic in [
        ("UDP at half the rate", "-u -b 50M"),
        ("one TCP flow", "-C cubic"),
        ("eight TCP flows", "-C cubic -P 8"),
        ("UDP that overflows the queue", "-u -b 110M -w 4M"),
    ]:
        with FABRIC.up(agents=True):
            yield name, *compare(traffic)


def telemetry_cost() -> Rows:
    yield "Agent", "8 MiB, ms", "Share of the speed without", "Goal"
    network, times = Network(), []
    for options in (["--no-telemetry"], []):
        with network.up(agents=False):
            settings = [
                f"WIRESUM_TOKEN_FILE={folder()}/token",
                f"WIRESUM_CONTROLLER={address_of('r0')}",
            ]
            with running("exec", "r0", "--", "env", *settings, "wiresum", "agent", *options):
                time.sleep(2)
                times += Sweep(network, [8 * MIB], rounds=15).with_settings(
                    [*settings, "WIRESUM_REQUIRE=xdp"]
                )
        yield " ".join(options) or "default", ms(times[-1]), *judged(times[0] / times[-1], 0.99, 3)
