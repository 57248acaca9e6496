"""What an agent costs its box: other people's packets, and a long run."""

import json
import re
import statistics
import sys
import time

from cells import Rows, judged
from network import BUILD, Network, address_of, output_of, printed_by_test, running

ROUNDS = 31
SOAK_SECONDS = 1200
PORTS = "to-h0", "to-h1"


def _packets_per_second() -> float:
    flood = ["-c", address_of("h1"), "--udp", "--bitrate", 0, "--length", 64, "--time", 1, "--json"]
    (sent,) = json.loads(output_of("exec", "h0", "--", "iperf3", *flood))["intervals"]
    return float(sent["sum"]["packets"] / sent["sum"]["seconds"])


def _set_programs(*words: object) -> None:
    for port in PORTS:
        output_of("exec", "r0", "--", "ip", "link", "set", port, "xdpdrv", *words)


def passing() -> Rows:
    """The sender's core takes each packet through the router, so that is the rate forwarded."""
    yield "Through a bare XDP_PASS, packets/s", "Through an agent", "Median share", "Goal"
    bare, ours = [], []
    with Network(hosts=2, mbit=0).up(agents=False), running("exec", "h1", "--", "iperf3", "-s"):
        time.sleep(0.5)
        for _ in range(ROUNDS):
            _set_programs("object", BUILD / "skeletons/pass.bpf.o", "section", "xdp")
            bare.append(_packets_per_second())
            _set_programs("off")
            token = BUILD / "bench/token"
            command = ["wiresum", "agent", "--token-file", token, *PORTS]
            with running("exec", "r0", "--", *command) as agent:
                while "xdp" not in output_of("exec", "r0", "--", "ip", "link", "show", PORTS[-1]):
                    if agent.poll() is not None:
                        sys.exit("the agent did not start")
                    time.sleep(0.05)
                ours.append(_packets_per_second())
    share = statistics.median(one / other for one, other in zip(ours, bare, strict=True))
    yield f"{statistics.median(bare):,.0f}", f"{statistics.median(ours):,.0f}", *judged(share, 0.95)


def soak() -> Rows:
    yield "After, s", "Further jobs", "Slots", "Descriptors", "Device maps", "Memory, KiB"
    printed = printed_by_test("tests/netns/test_soak.py", "flat", SOAK_SECONDS=SOAK_SECONDS)
    for line in re.findall("after .*", printed):
        yield tuple(re.findall(r"\d+", line))
