"""WIRESUM_COMPRESS, from the C API to the wire and back."""

import errno
import os
import signal

import pytest

from cluster import FAULTS, Job

FLOATS = ["float32", "float64", "float16", "bfloat16"]


@pytest.fixture(params=[("bf16", 720), ("int8", 1395)])
def mode(request):
    name, per_chunk = request.param
    return {"WIRESUM_COMPRESS": name}, per_chunk


def test_small_whole_numbers_survive_in_fewer_chunks(router, path, mode):
    env, per_chunk = mode
    job = router().job(4, env=env)
    job.reduce(70 * per_chunk, tame=True)
    assert job.statistics("xdp_chunks" if path == "xdp" else "host_chunks") == [70] * 4
    for dtype in FLOATS:
        for count in [*range(1390, 1430, 3), 2 * per_chunk + 1]:
            op = ["sum", "avg"][count % 2]
            job.reduce(
                count, type=dtype, op=op, tame=True, offset=count % 7, in_place=count % 4 == 0
            )
    job.reduce(360)
    job.reduce(5000, op="max")
    job.reduce(5000, type="int32")
    job.end()


def test_the_error_is_bounded_through_two_levels(up, mode):
    cluster = up("leaf-spine --hosts 4 --leaves 2 --spines 1 --rate none")
    bench = ["wiresum", "bench", "--json", "-s", "200K", "-r", 1, "-i", 1]
    assert '"wrong": 0' in cluster.command("run", "--", *bench, env=mode[0]).stdout
    assert cluster.served("leaf0")["forwarded"] > 0


def test_faults_and_failover_change_no_bit(up, mode):
    call = {"count": 1_000_000, "in_place": True, "lossy": True}
    calm = up("router --hosts 3 --rate none --no-agents --mtu 1280").job(3, env=mode[0])
    cluster = up(f"router --hosts 3 --rate 20mbit {FAULTS}")
    job = cluster.job(3, env=mode[0])
    job.start_in_xdp(**call)
    os.kill(cluster.node("r0")["daemon"], signal.SIGKILL)
    job.tell("wait")
    assert job.right() == calm.reduce(**call)
    assert job.path() == "hosts"


def test_ranks_must_agree_on_it_and_on_the_type(up, mode):
    cluster = up("router --hosts 2")
    for answer in Job(cluster, ["h0", "h1 env WIRESUM_COMPRESS="], env=mode[0]).ask("join"):
        assert "on rank 0, and none on rank 1" in answer["error"]
    job = cluster.job(2, env=mode[0])
    job[0].tell("reduce", count=5000)
    job[1].tell("reduce", count=5000, type="float64")
    assert [answer["errno"] for answer in job.answers()] == [errno.EBADMSG] * 2
