"""Promise 1, from the C API to the wire and back."""

import errno
import sys
import time

import pytest

from cluster import CHUNK_BYTES, FAULTS, STEADY, eventually

FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
CALLS = [(t, op) for t in FLOATS for op in ("sum", "avg", "min", "max")]
CALLS += [(t, op) for t in INTEGERS for op in ("sum", "min", "max", "and", "or", "xor")]
PER_CHUNK = CHUNK_BYTES // 4
REPLAY = """
import socket, sys
with open(sys.argv[1], "rb") as pcap, socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
    link.bind(("eth0", 0))
    pcap.read(24)
    while record := pcap.read(16):
        frame = pcap.read(int.from_bytes(record[8:12], "little"))
        if frame[23] == socket.IPPROTO_UDP:
            link.send(frame)
"""


def test_every_type_and_op(router, path):
    job = router().job(3)
    for dtype, op in CALLS:
        job.reduce(4001, type=dtype, op=op)
    assert job.path() == path
    job.end()


def test_every_short_length_at_every_alignment(router):
    job = router().job(3)
    lengths = [("uint8", n) for n in range(2 * CHUNK_BYTES + 2)]
    lengths += [("float32", n) for n in range(2 * PER_CHUNK + 2)]
    for dtype, count in lengths:
        job.tell("reduce", count=count, type=dtype, offset=count % 7, in_place=count % 3 == 0)
    for _ in lengths:
        job.right()
    job.end()


def test_integers_wrap(router):
    job = router().job(2)
    for count in (1, 8, 9):
        for dtype in ("int8", "int16", "int32", "int64"):
            job.reduce(count, type=dtype, wraps=True)


def test_lengths_around_each_window(router):
    job = router().job(4)
    for chunks in (32, 64, 128, 256):
        for extra in (-1, 0, 1):
            job.reduce(chunks * PER_CHUNK + extra, in_place=True)
    job.end()


def test_calls_go_on_while_the_caller_does_not_wait(router):
    job = router().job(4)
    counts = [100_000, 0, 1, PER_CHUNK + 1, 30_000] * 4
    for count in counts:
        job.ask("start", count=count, in_place=True)
    for _ in counts:
        eventually(lambda: all(answer["done"] for answer in job.ask("done")))
        job.tell("wait")
        job.right()
    job.end()


def test_a_barrier_holds_until_the_last_rank(router):
    job = router().job(3)
    job[0].tell("barrier")
    job[1].tell("barrier")
    assert job[2].ask("statistics")["calls"] == 0
    time.sleep(0.3)
    assert job[0].is_silent() and job[1].is_silent()
    job[2].tell("barrier")
    assert [answer["errno"] for answer in job.answers()] == [0, 0, 0]


def test_a_job_of_one_rank(up):
    job = up("router --hosts 1").job(1)
    job.reduce(1000, type="int32")
    job.reduce(0)
    assert job.path() == "alone"
    job.end()


def test_a_refused_call_ends_nothing(router):
    job = router().job(2)
    for answer in job.ask("reduce", count=5, type="int32", op="avg"):
        assert (answer["errno"], answer["error"]) == (errno.EINVAL, "avg is not defined for int32")
    job.reduce(5)


def test_faults_change_no_bit_on_any_path(up):
    digests = set()
    for options in ("", FAULTS, FAULTS + " --no-agents"):
        cluster = up(f"router --hosts 5 {options}")
        job = cluster.job(5)
        sizes = [300_000, *range(0, 4000, 97)]
        digests.add(tuple(job.reduce(count, in_place=count % 2 == 0) for count in sizes))
        assert job.path() == ("hosts" if "--no-agents" in options else "xdp")
        if options:
            assert min(job.statistics("repeats")) > 0 and sum(job.statistics("damaged")) > 0
        if options == FAULTS:
            dropped = cluster.show()["aggregators"][0]["dropped"]
            assert dropped["checksum"] > 0 and dropped["duplicate"] > 0
        job.end()
    assert len(digests) == 1


def test_the_maps_account_for_every_sum(up):
    cluster = up(f"router --hosts 4 {STEADY}")
    job = cluster.job(4)
    job.reduce(1000 * PER_CHUNK)
    job.reduce(PER_CHUNK + 2)
    report = cluster.show()
    served = report["aggregators"][0]["served"]
    assert (served["reduced"], served["stored"]) == (1003, 3 * 1003)
    census_bytes = 664  # a bit for each 256 bytes after the first 64 chunks, in whole words
    (shown,) = report["jobs"]
    assert (shown["chunks"], shown["bytes"]) == (1003, 1001 * CHUNK_BYTES + 8 + census_bytes)
    assert job.statistics("xdp_chunks") == [1003] * 4
    assert job.statistics("host_chunks") == [0] * 4


def test_an_earlier_runs_packets_change_nothing(up, tmp_path):
    cluster = up("router --hosts 2")
    file = tmp_path / "old.pcap"
    with cluster.capture("h1", "r0", file):
        old = cluster.job(2)
        for _ in range(20):
            old.reduce(PER_CHUNK, type="int32")
        old.end()
    job = cluster.job(2)
    job[0].ask("start", count=PER_CHUNK)
    eventually(lambda: len(cluster.show()["jobs"]) == 1)
    before = cluster.show()["aggregators"][0]["dropped"]["unknown_key"]
    cluster.exec("h1", sys.executable, "-c", REPLAY, file)
    assert cluster.show()["aggregators"][0]["dropped"]["unknown_key"] > before
    job[1].ask("start", count=PER_CHUNK)
    job.tell("wait")
    job.right()


def test_jobs_share_an_aggregator(up):
    cluster = up("router --hosts 4 --loss 1%")
    hosts = [["h0", "h1", "h2", "h3"], ["h3", "h0"], ["h1", "h1", "h2"]]
    jobs = [cluster.job(some) for some in hosts]
    for _ in range(3):
        for job in jobs:
            job.tell("reduce", count=100_000, tame=True)
        for job in jobs:
            job.right()
    assert [job.path() for job in jobs] == ["xdp"] * 3
    assert [job["ranks"] for job in cluster.show()["jobs"]] == [4, 2, 3]


@pytest.mark.parametrize("mtu", [1280, 9000])
def test_other_mtus(router, path, mtu):
    job = router(f"--mtu {mtu}").job(4)
    job.reduce(100_000)
    assert job.path() == path


def test_memory_does_not_grow_with_the_tensor(router):
    cluster = router(plain=True)

    def peak_kib(size):
        bench = ["wiresum", "bench", "--sizes", size, "--type", "int64", "--rounds", 1]
        timed = ["time", "-o", "/dev/stdout", "-f", "%M"]  # on stderr, its digits would mingle
        done = cluster.command("run", "--hosts", "h0,h1", "--", *timed, *bench)
        return max(int(line) for line in done.stdout.splitlines() if line.isdigit())

    two_tensors_kib = 2 * (64 - 4) * 1024
    assert peak_kib("64M") - peak_kib("4M") < two_tensors_kib + 3000


def test_offsets_past_32_bits(up):
    cluster = up("router --hosts 1 --no-agents", plain=True)
    program = cluster.build / "tests/netns/ranks/long_call"
    assert cluster.command("run", "--ranks-per-host", 2, "--", program).stdout == "0 wrong\n" * 2
