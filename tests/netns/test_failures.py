"""Promise 2: right or an error that names its cause, and never a hang."""

import errno
import signal
import time

import pytest

from cluster import CHUNK_BYTES, Job, eventually

SOON = 15  # "within seconds", with room for a busy machine


def assert_fail(ranks, code, text, seconds=SOON):
    for rank in ranks:
        answer = rank.answer(seconds)
        assert answer["errno"] == code and text in answer["error"], answer


def without(job, rank):
    return job[:rank] + job[rank + 1 :]


@pytest.mark.parametrize("victim", [0, 2])
def test_a_rank_killed_in_a_call_is_named(router, victim):
    job = router("--rate 10mbit").job(4)
    job.ask("start", count=2_000_000, type="int32")
    job[victim].process.kill()
    for rank in without(job, victim):
        rank.tell("wait")
        rank.tell("barrier")
    for _ in range(2):
        assert_fail(without(job, victim), errno.ECONNRESET, f"rank {victim} died")
    for rank in without(job, victim):
        rank.end()


def test_a_forked_child_does_not_hide_its_parents_death(router):
    job = router().job(3)
    assert job[1].ask("fork")["errno"] == errno.ECHILD
    for rank in without(job, 1):
        rank.tell("barrier")
    assert [rank.answer()["errno"] for rank in without(job, 1)] == [0, 0]
    job.reduce(1000)
    job[1].process.kill()
    for rank in without(job, 1):
        rank.tell("reduce", count=10)
    assert_fail(without(job, 1), errno.ECONNRESET, "rank 1 died")
    job[1].process.stdin.close()


def test_a_host_that_vanishes_is_named(router):
    cluster = router()
    job = cluster.job(3)
    cluster.exec("h2", "ip", "link", "set", "eth0", "down")
    job.tell("reduce", count=10_000)
    assert_fail(job[:2], errno.ECONNRESET, "rank 2 died", seconds=2 * SOON)
    assert job[2].answer()["errno"] != 0


@pytest.mark.parametrize("victim", [0, 2])
def test_a_stopped_rank_is_named_at_the_deadline(router, victim):
    job = router().job(4)
    job.ask("timeout", seconds=2)
    job[victim].process.send_signal(signal.SIGSTOP)
    start = time.monotonic()
    for rank in without(job, victim):
        rank.tell("reduce", count=10_000)
    assert_fail(without(job, victim), errno.ETIMEDOUT, f"rank {victim}")
    assert time.monotonic() - start >= 2
    job[victim].process.send_signal(signal.SIGCONT)
    assert job[victim].ask("reduce", count=10_000)["wrong"] == 0  # right, or an error
    job[victim].tell("barrier")
    assert_fail([job[victim]], errno.ETIMEDOUT, "timed out")


def test_a_late_rank_is_named_at_the_deadline(router):
    job = router().job(4)
    job.ask("timeout", seconds=1)
    job[0].tell("reduce", count=10_000)
    job[2].tell("reduce", count=10_000)
    assert_fail([job[0], job[2]], errno.ETIMEDOUT, "waiting for ranks 1, 3")


def test_slow_and_stopped_ranks_are_waited_for(router, path):
    """For longer than anything else is: rank 0 may be writing a checkpoint."""
    job = router().job(4)
    job[3].process.send_signal(signal.SIGSTOP)
    for rank in job[1:]:
        rank.tell("reduce", count=200_000, in_place=True)
    time.sleep(12)
    job[3].process.send_signal(signal.SIGCONT)
    job[0].tell("reduce", count=200_000, in_place=True)
    job.right()
    assert job.path() == path
    assert max(job.statistics("repeats")) < 100


UNEQUAL = [
    ({"count": 409_600}, {"count": 409_598}, "count: rank 0 called sum of 409600 float32, and"),
    ({"count": 0}, {"count": 100}, "and rank 2 sum of 100 float32"),
    ({"count": CHUNK_BYTES // 4}, {"count": CHUNK_BYTES // 4 + 1}, "disagree on the count"),
    ({"count": 9}, {"count": 9, "type": "int32"}, "disagree on the type"),
    ({"count": 9}, {"count": 9, "op": "max"}, "disagree on the op"),
]


@pytest.mark.parametrize("faults", ["", "--loss 10% --reorder 10%"])
def test_unequal_calls_fail_on_every_rank(router, faults):
    job = Job(router(faults), 4)
    for most, odd, text in UNEQUAL:
        job.join().reduce(500)
        for number, rank in enumerate(job):
            rank.ask("start", **(odd if number == 2 else most))
            rank.ask("start", count=1)
        for _ in range(2):
            job.tell("wait")
            assert_fail(job, errno.EBADMSG, text)
        job.ask("leave")
    job.end()


def test_unequal_calls_are_quoted_though_the_odd_rank_is_slow_to_answer(up):
    cluster = up("router --hosts 3")
    job = cluster.job(3)
    job[2].ask("start", count=9, type="int32")
    eventually(lambda: cluster.served("r0")["stored"])
    job[2].process.send_signal(signal.SIGSTOP)
    for rank in job[:2]:
        rank.tell("reduce", count=9)
    time.sleep(3)
    job[2].process.send_signal(signal.SIGCONT)
    assert_fail(job[:2], errno.EBADMSG, "and rank 2 sum of 9 int32")


def test_a_rank_that_ends_early_is_named(router):
    job = router("--loss 5%").job(3)
    job.tell("reduce", count=50_000)
    job[1].process.stdin.close()
    job.right()
    for rank in without(job, 1):
        rank.tell("barrier")
    assert_fail(without(job, 1), errno.ESHUTDOWN, "rank 1 has left the job")
    job.end()


def test_an_abort_reaches_every_rank(router):
    job = router().job(3)
    job[0].tell("barrier")
    job[2].tell("barrier")
    job[1].ask("abort", reason="out of data")
    assert_fail(without(job, 1), errno.ECANCELED, "rank 1 failed: aborted: out of data")


@pytest.mark.parametrize(
    ("claims", "code", "text"),
    [
        ([0, 1, 1], errno.EEXIST, "two processes claim rank 1"),
        ([0, 0, 2], errno.EEXIST, "two processes claim rank 0"),
        ([0, 2], errno.ETIMEDOUT, "waiting for rank 1 to join"),
        ([1, 2], errno.ETIMEDOUT, "waiting for rank 0 to join"),
    ],
)
def test_bad_ranks_are_named(up, claims, code, text):
    job = Job(up("router --hosts 1"), ["h0"] * len(claims), claims=claims, size=3)
    job.tell("join", timeout=2)
    assert_fail(job, code, text)
    job.end()


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("WORLD_SIZE", "many", "WORLD_SIZE is 'many'"),
        ("WORLD_SIZE", "100000", "the job has 100000 ranks, and the limit is"),
        ("RANK", "2", "RANK is '2'"),
        ("MASTER_PORT", "", "MASTER_PORT"),
        ("WIRESUM_TIMEOUT", "soon", "WIRESUM_TIMEOUT is 'soon'"),
        ("WIRESUM_REQUIRE", "rdma", "WIRESUM_REQUIRE is 'rdma'"),
        ("WIRESUM_PORTS", "7599-7500", "WIRESUM_PORTS is '7599-7500'"),
        ("WIRESUM_IFACE", "eth7", "WIRESUM_IFACE is 'eth7'"),
        ("WIRESUM_COMPRESS", "zip", "WIRESUM_COMPRESS is 'zip'"),
    ],
)
def test_bad_settings_are_quoted(up, name, value, text):
    job = Job(up("router --hosts 2 --no-agents"), 2, env={name: value})
    for answer in job.ask("join"):
        assert text in answer["error"]


def test_blocked_udp_fails_the_join_and_names_a_port(router):
    cluster = router()
    cluster.drop_udp("h1")
    job = Job(cluster, 3)
    job.tell("join")
    assert_fail(job, errno.EHOSTUNREACH, "does not answer on UDP 10.77.", seconds=2 * SOON)
    job.end()


def test_udp_that_is_blocked_later_is_no_hang(router):
    cluster = router()
    job = cluster.job(3)
    cluster.drop_udp("h1")
    job.tell("reduce", count=100_000)
    assert_fail(job, errno.EHOSTUNREACH, "does not answer on UDP 10.77.", seconds=2 * SOON)


def test_a_dead_jobs_slots_return(up):
    cluster = up("router --hosts 2")
    job = cluster.job(2)
    assert cluster.show()["aggregators"][0]["slots_leased"] > 0
    for rank in job:
        rank.process.kill()
    eventually(lambda: cluster.show()["aggregators"][0]["slots_leased"] == 0)
