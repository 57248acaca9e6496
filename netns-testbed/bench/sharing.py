"""A job and one CUBIC flow on the link between h0 and r0."""

import json
import statistics
import subprocess
import time

from network import FRAME_BYTES, PAYLOAD_BYTES, Network, Sweep, spawn

SIZE = 8 << 20
SETTLING_SECONDS = 1.5
SEGMENT_BYTES = 1448


def shares(network: Network, towards_host: bool) -> tuple[float, float]:
    """The job's and the flow's, of the link's rate, headers included."""
    flow = ["--client", "10.77.0.1", "--congestion", "cubic", "--time", 120, "--json"]
    with (
        network.up(agents=True),
        spawn("r0", "iperf3", "--server", "--one-off", "--forceflush") as server,
    ):
        assert server.stdout
        server.stdout.readline()
        with spawn("h0", "iperf3", *flow, *(["--reverse"] if towards_host else [])) as client:
            began = time.monotonic()
            time.sleep(SETTLING_SECONDS)
            (seconds,) = Sweep(network, [SIZE], rounds=15).through_c()
            ended = time.monotonic() - began
            client.terminate()
            intervals = [each["sum"] for each in json.loads(client.communicate()[0])["intervals"]]
        try:
            server.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            server.kill()
    beside_job = [
        i for i in intervals if i["start"] > 2 * SETTLING_SECONDS and i["end"] < ended - 1
    ]
    flow_bps = statistics.mean(interval["bits_per_second"] for interval in beside_job)
    rate_bps = network.mbit * 1e6 / FRAME_BYTES
    return 8 * SIZE / seconds / PAYLOAD_BYTES / rate_bps, flow_bps / SEGMENT_BYTES / rate_bps
