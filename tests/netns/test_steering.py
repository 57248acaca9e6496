"""Running jobs move away from trouble on their links. `make bench` has how quickly."""

import sys

import pytest

from cluster import ROOT, eventually

FABRIC = "leaf-spine --hosts 6 --leaves 3 --rate 20mbit"
BACKGROUND = ROOT / "netns-testbed/bench/background.py"
COUNT = 500_000  # most of a second


def plan_of(cluster):
    (job,) = eventually(lambda: [job for job in cluster.show()["jobs"] if job["trees"]])
    return job


def roots(cluster):
    return {tree["sites"][0] for tree in plan_of(cluster)["trees"]}


def sum_until(job, condition):
    eventually(lambda: job.reduce(COUNT, type="int32", in_place=True) and condition(), 40)


def take_up(cluster, leaf, spine):
    return cluster.spawn(leaf, sys.executable, BACKGROUND, 16, 60, 60, cluster.port(spine, leaf))


def test_a_job_leaves_a_busy_spine_and_says_why(up):
    cluster = up(FABRIC)
    job = cluster.job(6)
    for _ in range(2):
        (busy,) = roots(cluster)
        (free,) = {"spine0", "spine1"} - {busy}
        traffic = take_up(cluster, "leaf1", busy)
        sum_until(job, lambda free=free: roots(cluster) == {free})
        reason = plan_of(cluster)["reason"]
        assert f"the link from leaf1 to {busy}, where other traffic takes" in reason
        assert reason in (cluster.folder / "leaf0.log").read_text()
        traffic.kill()
    assert job.statistics("host_chunks") == [0] * 6
    job.end()


def test_a_job_leaves_a_link_that_has_slowed(up):
    cluster = up(FABRIC)
    job = cluster.job(6)
    assert roots(cluster) == {"spine0"}
    cluster.command("link", "leaf2", "spine0", "rate", "4mbit")
    sum_until(job, lambda: roots(cluster) == {"spine1"})
    assert "from leaf2 to spine0, which has slowed to" in plan_of(cluster)["reason"]


def test_an_idle_job_leaves_a_link_that_is_down(up):
    cluster = up(FABRIC)
    job = cluster.job(["h0", "h2", "h4"])
    cluster.command("link", "leaf2", "spine0", "down")
    # Not always to spine1: if leaf2 spoke to the controller by that link, the first try may fail.
    eventually(lambda: "spine0" not in roots(cluster), 40)
    assert "from leaf2 to spine0, which is down" in plan_of(cluster)["reason"]
    job.reduce(COUNT, type="int32")


@pytest.mark.alone
def test_a_jobs_own_traffic_moves_nothing(up):
    job = up(FABRIC, plain=True).job(6)
    for count in (COUNT, COUNT // 3, COUNT // 20, 100) * 4:
        job.reduce(count, type="int32")
    assert job.statistics("plans") == [1] * 6


def test_a_second_job_takes_the_other_spine(up):
    cluster = up(FABRIC)
    jobs = [cluster.job(["h0", "h2", "h4"]), cluster.job(["h1", "h3", "h5"])]

    def are_apart():
        for job in jobs:
            job.tell("reduce", count=COUNT, type="int32")
        for job in jobs:
            job.right()
        chosen = [{tree["sites"][0] for tree in job["trees"]} for job in cluster.show()["jobs"]]
        return chosen in ([{"spine0"}, {"spine1"}], [{"spine1"}, {"spine0"}])

    eventually(are_apart)


@pytest.mark.parametrize(
    ("planner", "wanted"),
    [
        ("even", {"spine0", "spine1"}),
        *((name, {"leaf0"}) for name in ("agg", "server", "leaf", "random")),
    ],
)
def test_each_planner_gives_right_sums(up, planner, wanted):
    cluster = up(f"{FABRIC} --planner {planner}")
    job = cluster.job(6)
    job.reduce(20_000, tame=True)
    assert (job.path(), roots(cluster), cluster.show()["planner"]) == ("xdp", wanted, planner)
