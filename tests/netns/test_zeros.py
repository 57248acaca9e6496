"""What is zero on all ranks is not sent, and a rank's own zeros go as one header."""

import os
import signal

import pytest

from cluster import FAULTS


def test_zeros_stay_off_the_wire_and_change_no_result(router):
    cluster = router()
    job = cluster.job(4)
    before = cluster.sent_bytes("h1")
    job.reduce(1_000_000, row=256)
    assert min(job.statistics("zero_bytes")) > 3_600_000
    assert cluster.sent_bytes("h1") - before < 800_000
    job.reduce(300_001, row=100, type="bfloat16", op="avg", in_place=True, offset=3)
    job.reduce(100_003, row=7, type="float64", op="min")
    job.reduce(300_007, row=5000, type="uint8", op="and", offset=1)
    job.end()


@pytest.mark.parametrize("agent", [[], ["--userspace"]])
def test_a_ranks_own_zeros_go_as_headers(up, agent):
    cluster = up("router --hosts 4 --rate none --no-agents")
    cluster.command("link", "h0", "r0", "rate", "20mbit")  # XDP refuses the last rank's zeros
    cluster.start_agent("r0", *agent)
    job = cluster.job(4)
    before = cluster.sent_bytes("h1")
    job.reduce(1_000_000, own_row=10_000)
    assert cluster.sent_bytes("h1") - before < 2_000_000


@pytest.mark.parametrize("faults", ["", FAULTS])
def test_own_zeros_change_no_result(router, faults):
    job = router(faults).job(4)
    job.reduce(400_001, own_row=3000, op="avg", in_place=True)
    job.reduce(200_003, own_row=700, row=2000, type="float64", op="max")
    job.reduce(900_007, own_row=9000, type="uint8", op="and", offset=1)
    job.reduce(2000, own_row=1000, type="bfloat16")
    job.end()


def test_faults_and_a_failover_change_no_bit(up):
    call = {"count": 3_000_000, "row": 300, "in_place": True, "lossy": True}
    calm = up("router --hosts 2 --rate none --no-agents --mtu 1280").job(2)
    cluster = up(f"router --hosts 2 --rate 10mbit {FAULTS}")
    job = cluster.job(2)
    job.start_in_xdp(**call)
    os.kill(cluster.node("r0")["daemon"], signal.SIGKILL)
    job.tell("wait")
    assert job.right() == calm.reduce(**call)
    assert job.path() == "hosts"
