"""A job and one CUBIC flow on the link between h0 and r0."""

import json
import statistics
import time

from network import FRAME_BYTES, SEGMENT_BYTES, Network, output_of, running

FIRST_SECOND, LAST_SECOND = 4, 14  # of the flow's life: both are measured between these


def chunks_at(moment: float) -> int:
    time.sleep(max(moment - time.monotonic(), 0))
    return int(
        json.loads(output_of("exec", "r0", "--", "wiresum", "show", "-j"))["jobs"][0]["chunks"]
    )


def shares(network: Network, towards_host: bool) -> tuple[float, float]:
    """The job's and the flow's, of the link's rate, headers included."""
    flow = ["-c", "10.77.0.1", "-C", "cubic", "-t", LAST_SECOND, "--json", *["-R"] * towards_host]
    with (
        network.up(agents=True),
        running("exec", "r0", "--", "iperf3", "--server"),
        running("run", "--", "wiresum", "bench", "--sizes", "8M", "--iterations", 100),
    ):
        time.sleep(2)
        with running("exec", "h0", "--", "iperf3", *flow) as client:
            began = time.monotonic()
            chunks = -chunks_at(began + FIRST_SECOND) + chunks_at(began + LAST_SECOND)
            intervals = json.loads(client.communicate()[0])["intervals"][FIRST_SECOND:LAST_SECOND]
    flow_bps = statistics.mean(interval["sum"]["bits_per_second"] for interval in intervals)
    frames_per_second = network.mbit * 1e6 / 8 / FRAME_BYTES
    job_share = chunks / (LAST_SECOND - FIRST_SECOND) / frames_per_second
    return job_share, flow_bps / 8 / SEGMENT_BYTES / frames_per_second
