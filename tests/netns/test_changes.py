"""Running jobs outlive their aggregators, their links and their controller."""

import ctypes
import os
import random
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cluster import CHUNK_BYTES, Job, eventually

SEEDS = 100
TESTBEDS = 4
MOVING_AGAIN_SECONDS = 2


def plans(job):
    return min(job.statistics("plans"))


def leased(cluster):
    return [len(box["leases"]) for box in cluster.show()["aggregators"]]


def test_a_job_moves_to_an_agent_that_arrives_and_back(up):
    cluster = up("sidecar --hosts 3 --no-agents --loss 2%")
    cluster.start_agent("h0", "--userspace", "--topology", cluster.folder / "topology.yaml")
    job = cluster.job(3)
    for _ in range(3):
        job.ask("start", count=1_500_000, type="int32", in_place=True)
    sidecar = cluster.start_agent("r0")
    for _ in range(3):
        job.tell("wait")
        job.right()
    job.reduce_until(lambda: job.path() == "xdp")
    eventually(lambda: leased(cluster)[0] == 0)
    sidecar.terminate()
    job.reduce_until(lambda: job.path() in ("agent", "hosts"))
    job.end()


def test_a_job_moves_to_another_spine(up):
    cluster = up("leaf-spine --hosts 6 --leaves 3")
    job = cluster.job(6)
    (root,) = {tree["sites"][0] for tree in cluster.show()["jobs"][0]["trees"]}
    job.ask("start", count=2_000_000, type="int32", in_place=True)
    os.kill(cluster.node(root)["daemon"], signal.SIGKILL)
    job.tell("wait")
    job.right()
    job.reduce_until(lambda: plans(job) > 1 and job.path() == "xdp")
    assert root not in {tree["sites"][0] for tree in cluster.show()["jobs"][0]["trees"]}


def test_an_agent_that_the_data_cannot_reach_is_avoided(up):
    cluster = up("leaf-spine --hosts 6 --leaves 3")
    job = cluster.job(6)
    (root,) = {tree["sites"][0] for tree in cluster.show()["jobs"][0]["trees"]}
    job.end()
    rule = f"oifname to-{root} udp dport 7471 drop"
    block = f"chain out {{ type filter hook output priority 0; {rule}; }}"
    cluster.exec("leaf1", "nft", f"table inet blocked {{ {block}; }}")
    job = cluster.job(6)
    job.reduce_until(lambda: job.path() == "xdp")


def test_a_job_keeps_away_from_a_path_that_stops_only_its_data(up):
    """Hellos pass, as their words are zero. Each return costs two plans, and a stall of 0.6 s."""
    cluster = up("router --hosts 3 --rate none")
    cluster.drop_udp("h1", "udp sport 7471 @th,512,64 != 0")
    job = cluster.job(3)
    calls, end = 0, time.monotonic() + 10
    while time.monotonic() < end:
        job.reduce(50 * CHUNK_BYTES // 4, tame=True)
        calls += 1
    assert 3 <= plans(job) <= 16  # about 30 if it returned at once
    for seen in job.ask("statistics"):  # with the results that h1 had from the others
        assert seen["xdp_chunks"] + seen["host_chunks"] == 50 * calls


def test_jobs_outlive_a_controller_restart(up):
    cluster = up("sidecar --hosts 4 --no-agents")
    arguments = ["h3", "--userspace", "--topology", cluster.folder / "topology.yaml"]
    controller = cluster.start_agent(*arguments)
    cluster.start_agent("r0")
    job, doomed = cluster.job(3), cluster.job(3)
    both = leased(cluster)[1]
    controller.kill()
    controller.wait()
    for rank in doomed:
        rank.process.kill()
    job.reduce(500_000)
    assert (job.path(), plans(job)) == ("xdp", 1)
    cluster.start_agent(*arguments)
    job.reduce_until(lambda: plans(job) > 1 and job.path() == "xdp")
    eventually(lambda: sum(leased(cluster)) == both // 2)
    assert len(cluster.show()["jobs"]) == 1


def shut_down(process, fd):
    handle = os.pidfd_open(process.pid)
    with socket.socket(fileno=ctypes.CDLL(None).pidfd_getfd(handle, fd, 0)) as theirs:
        theirs.shutdown(socket.SHUT_RDWR)
    os.close(handle)


def test_an_agent_that_is_back_before_it_is_missed_counts_once(up):
    cluster = up("sidecar --hosts 4 --no-agents")
    cluster.start_agent("h3", "--userspace", "--topology", cluster.folder / "topology.yaml")
    agent = cluster.start_agent("r0")
    job = cluster.job(3)
    before = leased(cluster)
    listed = cluster.exec("r0", "ss", "-Htnp", "dport = :7470").stdout
    port, fd = re.search(r":(\d+) .*fd=(\d+)", listed).groups()
    cluster.drop_udp("h3", f"tcp sport {port}")
    shut_down(agent, int(fd))
    eventually(lambda: (cluster.folder / "h3.log").read_text().count('"r0" has enlisted') == 2)
    assert [box["name"] for box in cluster.show()["aggregators"]] == ["h3", "r0"]
    job.reduce_until(lambda: plans(job) > 1 and job.path() == "xdp" and leased(cluster) == before)


def test_a_job_returns_to_xdp_after_its_only_agent_restarts(up):
    cluster = up("router --hosts 3 --no-agents")
    agent = cluster.start_agent("r0")
    job = cluster.job(3)
    agent.kill()
    job.reduce_until(lambda: job.path() == "hosts")
    cluster.start_agent("r0")
    job.reduce_until(lambda: job.path() == "xdp")
    job.end()


def test_a_job_gets_the_slots_that_another_returns(up):
    cluster = up("router --hosts 3 --rate 10mbit --slots 17")
    first, second = cluster.job(3), cluster.job(3)
    assert second.path() == "hosts"
    first.end()
    second.reduce_until(lambda: second.path() == "xdp")


def test_a_stopped_rank_that_holds_a_stage_costs_no_plan(up):
    job = up("router --hosts 2 --rate 10mbit").job(["h0", "h0", "h1", "h1"])
    job[2].process.send_signal(signal.SIGSTOP)
    job.tell("reduce", count=100_000, tame=True)
    time.sleep(8)
    job[2].process.send_signal(signal.SIGCONT)
    job.right()
    assert job.path() == "xdp" and plans(job) == 1


@pytest.mark.parametrize("host", ["h0", "h2"])
def test_a_hosts_link_that_flaps_only_delays_the_call(router, path, host):
    cluster = router("--rate 50mbit")
    job = cluster.job(3)
    job.ask("start", count=1_500_000, type="int32", in_place=True)
    cluster.command("link", host, "r0", "down")
    time.sleep(3)
    cluster.command("link", host, "r0", "up")
    job.tell("wait")
    job.right()
    job.reduce_until(lambda: job.path() == path)


@pytest.mark.alone
def test_a_stuck_job_does_not_wait_for_a_trial_that_is_stuck_too(up):
    cluster = up("sidecar --hosts 4 --no-agents", plain=True)
    cluster.start_agent("h0", "--userspace", "--topology", cluster.folder / "topology.yaml")
    job = cluster.job(3)
    assert job.path() == "agent"
    cluster.drop_udp("h1", "udp sport 7471")
    cluster.start_agent("r0")
    eventually(lambda: leased(cluster)[1])
    start = time.monotonic()
    job.reduce(1000)
    assert time.monotonic() - start < MOVING_AGAIN_SECONDS


class Storm:
    """A sidecar that fails in each way, at a moment that a seed chooses, and is then mended."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.agent = self.start_agent()
        self.job = Job(cluster, 3)

    def start_agent(self):
        return self.cluster.start_agent("r0", "--topology", self.cluster.folder / "topology.yaml")

    def joins_in_xdp(self):
        """Not until the controller has heard that the link is up again."""
        if self.job.join().path() == "xdp":
            return True
        self.job.ask("leave")
        return False

    def start_calls(self, chunks):
        for count in chunks:
            self.job.tell("start", count=count * CHUNK_BYTES // 4, in_place=True)
        for _ in chunks:
            self.job.answers()

    def kill_agent(self, dice, chunks):
        self.start_calls(chunks)
        time.sleep(dice.uniform(0, 0.15))
        self.agent.kill()
        self.agent.wait()  # its program sums on until then
        yield
        self.agent = self.start_agent()

    def cut_link(self, dice, chunks):
        self.start_calls(chunks)
        time.sleep(dice.uniform(0, 0.15))
        self.cluster.command("link", "r0", "switch", "down")
        yield
        self.cluster.command("link", "r0", "switch", "up")

    def lose_the_last_results(self, dice, chunks):
        """Each host hears nothing after its own last packet, around the end of one of the calls."""
        end = sum(chunks[: dice.randint(1, len(chunks))])
        for host in ("h0", "h1", "h2"):
            heard = max(end + dice.randint(-3, 0), 1)
            self.cluster.drop_udp(
                host, f"udp sport 7471 limit rate over 1/day burst {heard} packets"
            )
        self.start_calls(chunks)
        yield
        for host in ("h0", "h1", "h2"):
            self.cluster.exec(host, "nft", "flush ruleset")

    def weather(self, seed):
        dice = random.Random(seed)
        chunks = [dice.choice([1, 2, dice.randint(3, 300)]) for _ in range(4)]
        eventually(self.joins_in_xdp)
        failure = [self.kill_agent, self.cut_link, self.lose_the_last_results][seed % 3](
            dice, chunks
        )
        next(failure)
        failed = time.monotonic()
        self.start_calls([10])
        eventually(lambda: min(self.job.statistics("host_chunks")))
        stalled = time.monotonic() - failed
        for _ in range(len(chunks) + 1):
            self.job.tell("wait")
            self.job.right()
        self.job.ask("leave")
        next(failure, None)
        return stalled


@pytest.mark.alone
def test_seeded_failures_in_calls_that_are_in_place(up):
    preset = "sidecar --hosts 3 --rate 20mbit --no-agents"
    storms = [Storm(up(preset, plain=True)) for _ in range(TESTBEDS)]

    def weather(first):
        return max(storms[first].weather(seed) for seed in range(first, SEEDS, TESTBEDS))

    with ThreadPoolExecutor(TESTBEDS) as pool:
        longest = max(pool.map(weather, range(TESTBEDS)))
    print(f"the longest stall was {longest:.2f} s")
    assert longest < MOVING_AGAIN_SECONDS
