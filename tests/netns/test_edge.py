"""`wiresum place --rate`: switched links, routes and the rate. `make bench` has its accuracy."""

import json
import signal
import time

import pytest

from cluster import eventually

EDGE = "edge --hosts 4 --rate 40mbit"  # fixed links have a quarter of that


def reserve(cluster, job, hosts, *arguments, **options):
    asked = ["--count", len(hosts), "--among", ",".join(hosts), "--compute", 1, "--format", "json"]
    done = cluster.place(job, *asked, *arguments, **options)
    return done.stderr if done.returncode else json.loads(done.stdout)


def switched(reservation):
    return {frozenset((one["from"], one["to"])) for one in reservation["links"] if one["switched"]}


def state_of(cluster, sites, family="-4"):
    """What is up, and the routes and rules. `ip` lists an empty object for what it leaves out."""
    asked = ("link show up", f"{family} route show table all proto 77", f"{family} rule")
    return [[sum(map(bool, cluster.ip(site, what))) for what in asked] for site in sites]


def write(folder, sites, fixed, switchable, ports=2):
    nodes = [{"name": f"h{i}", "compute": 9} for i in range(sites)]
    nodes += [{"name": f"s{i}", "kind": "router", "ports": ports} for i in range(sites)]
    links = [{"ends": [f"h{i}", f"s{i}"], "rate": "100mbit"} for i in range(sites)]
    for pairs, settings in ((fixed, {"rate": "5mbit"}), (switchable, {"switchable": True})):
        links += [{"ends": [f"s{a}", f"s{b}"], "rate": "50mbit", **settings} for a, b in pairs]
    (folder / "edge.yaml").write_text(json.dumps({"nodes": nodes, "links": links}))
    return folder / "edge.yaml"


def test_links_come_up_for_a_job_hold_it_to_its_rate_and_go_with_it(up):
    cluster = up(EDGE)
    sites = [f"site{i}" for i in range(4)]
    before = state_of(cluster, sites)
    other = cluster.job(["h1", "h3"])
    reservation = reserve(cluster, "fast", ["h0", "h1", "h2"], "--rate", "16mbit")
    assert len(switched(reservation)) == 2 and state_of(cluster, sites) != before
    job = cluster.job(reservation["hosts"])
    start = time.monotonic()
    job.reduce(500_000, type="int32")
    assert time.monotonic() - start > 500_000 * 32 / 16e6
    assert job.path() == "xdp" and job.statistics("plans") == [1] * 3
    assert [one["reason"] for one in cluster.show()["jobs"]][1:] == ["it has reserved this tree"]
    assert sum(box["dropped"]["over_rate"] for box in cluster.show()["aggregators"]) == 0
    other.reduce(10_000, type="int32")
    assert other.statistics("plans") == [1] * 2
    assert "bandwidth is short" in reserve(
        cluster, "b", ["h0", "h3"], "--rate", "30mbit", check=False
    )
    wider = reserve(cluster, "b", ["h0", "h3"], "--rate", "1mbit", "--up-to", "40mbit")
    assert 23e6 < wider["rate_bps"] <= 24e6
    cluster.place("b", "--release")
    job.end()
    other.end()
    eventually(lambda: state_of(cluster, sites) == before)


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_streams_follow_long_reserved_ways_through_a_deep_tree(up, tmp_path, family):
    """The fixed links make a star, and the fast ones a line that is too long for three levels."""
    line = [(i, i + 1) for i in range(7)]
    fabric = write(tmp_path, 8, [(0, i) for i in range(1, 8)], line)
    cluster = up(f"{fabric} {'--ipv6' * (family == '-6')}")
    for hosts in (["h1", "h2", "h5", "h7"], [f"h{i}" for i in range(8)]):
        reservation = reserve(cluster, "job", hosts, "--rate", "20mbit")
        job = cluster.job(reservation["hosts"])
        sent = cluster.sent_bytes("s0", "to-s7")
        job.reduce(100_000, type="int32")
        assert cluster.sent_bytes("s0", "to-s7") - sent < 100_000
        assert job.path() == "xdp" and job.statistics("plans") == [1] * len(hosts)
        assert cluster.show()["jobs"][0]["reason"] == "it has reserved this tree"
        if len(hosts) == 8:
            cluster.command("link", "s3", "s4", "down")
            job.reduce(10_000, type="int32")
            assert cluster.show()["jobs"][0]["reason"] != "it has reserved this tree"
        job.end()
        eventually(lambda: not cluster.reserved())


def test_a_step_that_fails_undoes_the_others_and_the_next_try_goes_round_it(up, tmp_path):
    cluster = up(write(tmp_path, 3, [(0, 1), (1, 2)], [(0, 1), (1, 2), (0, 2)]))
    sites = ["s0", "s1", "s2"]
    before = state_of(cluster, sites)
    cluster.exec("s2", "ip", "address", "flush", "dev", "to-s0")
    refusal = reserve(cluster, "a", ["h0", "h2"], "--rate", "30mbit", check=False)
    assert "the link from s2 to s0 does not come up: no interface has the address" in refusal
    assert not cluster.reserved() and state_of(cluster, sites) == before
    assert len(switched(reserve(cluster, "a", ["h0", "h2"], "--rate", "30mbit"))) == 2


def test_ports_are_a_budget_and_a_reservation_outlasts_the_controller(up, tmp_path):
    fabric = write(tmp_path, 3, [(0, 1), (1, 2)], [(1, 2), (0, 2)], ports=1)
    cluster = up(f"{fabric} --no-agents")
    options = ["--topology", cluster.folder / "topology.yaml"]
    agent = cluster.start_agent("s0", *options)
    assert "agents are short" in reserve(cluster, "a", ["h1", "h2"], "--rate", "9mbit", check=False)
    others = [cluster.start_agent(site) for site in ("s1", "s2")]
    before = state_of(cluster, ["s2"])
    reserve(cluster, "a", ["h1", "h2"], "--rate", "30mbit")
    job = cluster.job(["h1", "h2"])
    for restarts in (True, False):
        refusal = reserve(cluster, "b", ["h0", "h2"], "--rate", "9mbit", check=False)
        assert "ports are short" in refusal
        if restarts:
            agent.kill()
            agent.wait()
            job.reduce(100_000)
            agent = cluster.start_agent("s0", *options)
            eventually(lambda: len(cluster.show()["aggregators"]) == 3)
    job.reduce_until(lambda: [one["rate_bps"] for one in cluster.show()["jobs"]] == [30e6])
    others[1].send_signal(signal.SIGTERM)
    others[1].wait()
    job.reduce(10_000)
    assert state_of(cluster, ["s2"]) == [[before[0][0] - 2, 0, before[0][2]]]  # less its veths
