"""Jobs that share too few slots, or a link. `make bench` has what that gains."""

import json
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from cluster import PROFILE, ROOT, eventually

ROUTER = "router --hosts 6 --rate 20mbit --slots 17"  # a job needs 16
HOSTS = (["h0", "h1", "h2"], ["h3", "h4", "h5"])
COUNT = 250_000  # 0.4 s
HANDOVERS = int(os.environ.get("HANDOVERS", "30"))


def jobs_of(cluster):
    return cluster.show()["jobs"]


def replay(cluster, hosts, options):
    command = ["wiresum", "bench", "--replay", PROFILE, "--json", *options.split()]
    argv = cluster.argv("run", "--hosts", ",".join(hosts), "--", *command)
    cluster.processes.append(subprocess.Popen(argv, env=cluster.env, stdout=subprocess.PIPE))
    return cluster.processes[-1]


def result_of(process):
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return json.loads(printed)


@pytest.mark.alone
def test_a_jobs_period_duty_and_need_are_learnt(up):
    cluster = up("router --hosts 3 --rate 20mbit --delay 10ms", plain=True)
    job = replay(cluster, HOSTS[0], "--bytes 720000 --compute 700ms --steps 5 --no-overlap")
    (seen,) = eventually(lambda: [one for one in jobs_of(cluster) if one["period_ns"]])
    assert seen["period_ns"] == pytest.approx(1.02e9, rel=0.2)
    assert seen["duty"] == pytest.approx(0.3, abs=0.05)
    assert seen["need"] == pytest.approx(33 + 4, abs=8)
    assert "period: " in cluster.exec("h0", "wiresum", "show").stdout
    assert result_of(job)["in_xdp"] == 1


@pytest.mark.parametrize("scheduler", ["leases", "dynaina", "first-come"])
def test_slots_go_to_the_job_that_sends(up, scheduler):
    cluster = up(f"{ROUTER} --scheduler {scheduler}")
    jobs = [cluster.job(hosts) for hosts in HOSTS]

    def all_are_served():
        before = [job.statistics("xdp_chunks")[0] for job in jobs]
        for job in jobs:
            job.reduce(COUNT, type="int32", in_place=True)
            time.sleep(0.3)
        assert cluster.show()["aggregators"][0]["slots_leased"] <= 17
        return all(
            j.statistics("xdp_chunks")[0] > b + 300 for j, b in zip(jobs, before, strict=True)
        )

    eventually(all_are_served, 40)
    assert "other jobs are due its slots" in (cluster.folder / "r0.log").read_text()


@pytest.mark.parametrize(("scheduler", "slots"), [("equal", [8, 8]), ("fixed", [0, 16])])
def test_running_jobs_are_resized_as_others_come_and_go(up, scheduler, slots):
    cluster = up(f"{ROUTER} --scheduler {scheduler}")
    first = cluster.job(HOSTS[0])
    first.reduce(COUNT, type="int32")
    second = cluster.job(HOSTS[1])

    def have(wanted, *jobs):
        for job in jobs:
            job.reduce(COUNT // 5, type="int32", in_place=True)
        return sorted(min(job["slots"], 16) for job in jobs_of(cluster)) == wanted

    eventually(lambda: have(slots, first, second))
    first.end()
    eventually(lambda: have([16], second) and second.path() == "xdp")


@pytest.mark.parametrize("scheduler", ["leases", "equal-or-hosts"])
def test_a_job_leaves_slots_that_are_slower_than_its_hosts(up, scheduler):
    """Nobody else wants them. It would take 34 to fill the path, and its hosts reach 0.75."""
    cluster = up(f"router --hosts 3 --rate 20mbit --delay 10ms --slots 17 --scheduler {scheduler}")
    job = cluster.job(HOSTS[0])

    def has_left():
        """It must go on sending: an idle job keeps slots that it has been given to try."""
        leased = cluster.show()["aggregators"][0]["slots_leased"]
        return job.path() == "hosts" and jobs_of(cluster)[0]["need"] > 17 and not leased

    job.reduce_until(has_left)
    if scheduler == "leases":  # it tries them again, in case it measured wrongly
        tries = jobs_of(cluster)[0]["leases"]
        job.reduce_until(lambda: jobs_of(cluster)[0]["leases"] > tries and job.path() == "hosts")


@pytest.mark.alone
def test_free_slots_that_are_in_pieces_are_joined(up, tmp_path):
    """The job that stays is in the middle, and the next needs what is on both sides of it."""
    links = [{"ends": [f"h{i}", "r0"], "rate": "1mbit" if i < 2 else "150mbit"} for i in range(4)]
    nodes = [{"name": "r0", "kind": "router"}, *({"name": f"h{i}"} for i in range(4))]
    (tmp_path / "fabric").write_text(json.dumps({"nodes": nodes, "links": links}))
    cluster = up(f"{tmp_path}/fabric --slots 50", plain=True)
    jobs = [cluster.job(["h0", "h1"]) for _ in range(3)]
    eventually(lambda: [job["slots"] for job in jobs_of(cluster)] == [16] * 3)
    leases = sorted(cluster.show()["aggregators"][0]["leases"], key=lambda one: one["first_slot"])
    for lease in (leases[0], leases[2]):
        jobs[lease["job"] - 1].end()
    eventually(lambda: len(jobs_of(cluster)) == 1)
    fast = cluster.job(["h2", "h3"])
    eventually(lambda: fast.path() == "xdp" and all(job["slots"] for job in jobs_of(cluster)))
    assert jobs_of(cluster)[1]["slots"] > 18


@pytest.mark.alone
@pytest.mark.parametrize("victim", [0, 1])
def test_a_job_that_is_stopped_loses_its_lease_within_a_second(up, victim):
    cluster = up(ROUTER, plain=True)
    holder = cluster.job(HOSTS[0])
    holder.ask("start", count=8 * COUNT, type="int32", in_place=True)
    eventually(lambda: jobs_of(cluster)[0]["need"])
    other = cluster.job(HOSTS[1])
    other.ask("start", count=8 * COUNT, type="int32")
    assert (holder.path(), other.path()) == ("xdp", "hosts")
    holder[victim].process.send_signal(signal.SIGSTOP)
    start = time.monotonic()
    eventually(lambda: other.path() == "xdp")
    print(f"the lease came after {time.monotonic() - start:.2f} s")
    assert time.monotonic() - start < 1
    holder[victim].process.send_signal(signal.SIGCONT)
    for job in (holder, other):
        job.tell("wait")
        job.right()


def test_handovers_never_mix_two_jobs_bytes(up):
    """The ranks check every element. `make bench` runs this with many more handovers."""
    count = 6 if HANDOVERS < 1000 else 36
    faults = "--loss 1% --duplicate 3% --reorder 3% --scheduler first-come"
    cluster = up(
        f"router --hosts {2 * count} --rate 5mbit --slots {8 * count} {faults}", plain=True
    )
    jobs = [cluster.job([f"h{2 * i}", f"h{2 * i + 1}"]) for i in range(count)]
    is_over = threading.Event()

    def work(number):
        for _ in range(number):  # a call's number chooses its inputs
            jobs[number].reduce(0)
        while not is_over.wait(0.4):
            jobs[number].reduce(70_000 + 401 * number, type="int32", in_place=True)

    def are_enough():
        time.sleep(0.5)
        return any(map(Future.done, work_of)) or handovers() >= HANDOVERS

    def handovers():
        return sum(job["leases"] for job in jobs_of(cluster)) - count

    with ThreadPoolExecutor(count) as pool:
        work_of = [pool.submit(work, number) for number in range(count)]
        try:
            eventually(are_enough, 60 + HANDOVERS / 10)
        finally:
            is_over.set()
    assert [future.exception() for future in work_of] == [None] * count
    assert all(job.statistics("xdp_chunks")[0] for job in jobs)
    print(f"{handovers()} handovers")


def test_of_two_jobs_on_the_same_links_one_waits_its_turn(up):
    cluster = up("router --hosts 3 --rate 20mbit")
    options = "--bytes 1200000 --compute 500ms --steps 8 --no-overlap"
    jobs = [replay(cluster, HOSTS[0], options) for _ in range(2)]
    eventually(lambda: sum(job["waits_its_turn"] for job in jobs_of(cluster)) == 1)
    assert [result_of(job)["steps"] for job in jobs] == [8, 8]


def test_a_replay_sends_buckets_while_it_computes(up, tmp_path):
    cluster = up("router --hosts 2")
    layer = "node{} -- L -- forward_compute_time=1, backward_compute_time=2, parameter_size=3e7"
    lines = [layer.format(number) for number in (3, 1, 2)]
    (tmp_path / "model").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    (tmp_path / "jitter").write_text("1 3\n1 1\n")
    options = [tmp_path / "model", "--bytes", "3K", "--compute", "200ms", "--steps", 2]
    command = ["wiresum", "bench", "--json", "--jitter", tmp_path / "jitter", "--replay", *options]
    done = cluster.command("run", "--", *command, env={"WIRESUM_STATS": "1"})
    assert json.loads(done.stdout)["seconds"] > 0.79
    assert done.stderr.count("8 calls of 6152 bytes") == 2  # with the barrier and the verdict


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--steps", 3], "--steps is for --replay"),
        (["--replay", ROOT / "docs/examples/jobs.txt"], "jobs.txt:2: a line starts with node"),
        (["--replay", "/dev/null"], "has no layers"),
        (["--replay", PROFILE, "--jitter", "/dev/null"], "has no numbers"),
    ],
)
def test_a_bad_replay_is_named(up, arguments, cause):
    argv = [str(part) for part in (up().build / "wiresum", "bench", *arguments)]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and cause in done.stderr, done.stderr
