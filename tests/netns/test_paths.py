"""Promise 3: without an aggregator the ranks do the sums, and say so once."""

import errno
import os
import signal

from cluster import Job

NOTICE = "wiresum: the ranks do the sums themselves, which is slower: "


def assert_on_hosts(job, reason):
    job.reduce(50_000)
    assert job.path() == "hosts"
    job.end()
    (line,) = "".join(rank.log() for rank in job).splitlines()
    assert line.startswith(NOTICE) and reason in line


def test_the_fast_path_prints_nothing(up):
    job = up("router --hosts 2").job(2)
    job.reduce(1000)
    job.end()
    assert [rank.log() for rank in job] == ["", ""]


def test_statistics_are_printed_on_request(up):
    job = up("router --hosts 2").job(2, env={"WIRESUM_STATS": "1"})
    job.reduce(720)
    job.end()
    assert "rank 1: 1 calls of 2880 bytes; 2 chunks summed in XDP" in job[1].log()


def test_no_agent(up):
    assert_on_hosts(up("router --hosts 3 --no-agents").job(3), "WIRESUM_CONTROLLER")


def test_an_agent_that_has_stopped(up):
    cluster = up("router --hosts 3 --no-agents")
    agent = cluster.start_agent("r0")
    agent.terminate()
    assert agent.wait() == 0
    assert_on_hosts(cluster.job(3), "no controller")


def test_a_wrong_token(up):
    cluster = up("router --hosts 3")
    (cluster.folder / "token").write_text("another\n")
    job = cluster.job(3)
    assert cluster.show()["jobs"] == []
    assert_on_hosts(job, "wrong token")


def test_out_of_slots(up):
    cluster = up("router --hosts 6 --no-agents")
    cluster.start_agent("r0", "--pool", "256KiB")
    first, second = cluster.job(6, env={"WIRESUM_REQUIRE": "xdp"}), cluster.job(6)
    first.tell("reduce", count=100_000)
    assert_on_hosts(second, "out of slots")
    first.right()
    assert first.path() == "xdp"


def test_one_rank_cannot_hear_the_aggregator(up):
    cluster = up("router --hosts 3")
    cluster.drop_udp("h2", "udp sport 7471")
    assert_on_hosts(cluster.job(3), "on rank 2, the aggregator does not answer on UDP")


def test_require_xdp_fails_instead(up):
    job = Job(up("router --hosts 2 --no-agents"), 2, env={"WIRESUM_REQUIRE": "xdp"})
    for answer in job.ask("join"):
        assert answer["errno"] == errno.ENOENT and "WIRESUM_REQUIRE is xdp" in answer["error"]


def test_an_agent_killed_in_a_call_changes_no_bit(up):
    cluster = up("router --hosts 4 --rate 50mbit --loss 2%")
    undisturbed = cluster.job(4).reduce(1_000_000, in_place=True)
    job = cluster.job(4)
    job.start_in_xdp(count=1_000_000, in_place=True)
    os.kill(cluster.node("r0")["daemon"], signal.SIGKILL)
    job.tell("wait")
    assert job.right() == undisturbed
    assert_on_hosts(job, "the aggregator does not answer")


def test_one_machine_needs_no_agent_and_hears_no_notice(up):
    job = up("router --hosts 1 --no-agents").job(["h0"] * 3)
    job.reduce(50_000)
    job.end()
    assert [rank.log() for rank in job] == [""] * 3


def test_a_host_that_is_not_in_the_topology(up, tmp_path):
    cluster = up("router --hosts 2 --no-agents")
    file = tmp_path / "old.yaml"
    file.write_text((cluster.folder / "topology.yaml").read_text().replace("10.77.1.2", "10.9.9.9"))
    cluster.start_agent("r0", "--topology", file)
    assert_on_hosts(cluster.job(2), "no node of the topology has the address 10.77.1.2")


def test_require_xdp_fails_when_the_aggregator_stays_away(up):
    cluster = up("router --hosts 2 --no-agents")
    agent = cluster.start_agent("r0")
    job = cluster.job(2, env={"WIRESUM_REQUIRE": "xdp"})
    agent.kill()
    agent.wait()
    for answer in job.ask("reduce", count=1000):
        assert "WIRESUM_REQUIRE is xdp, but no controller" in answer["error"]
