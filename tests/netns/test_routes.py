"""The routes that hold a tree's hops to one way, where the spines are ordinary routers."""

import signal
import sys

import pytest

from cluster import ROOT, eventually

FABRIC = ROOT / "docs/examples/plain-spines.yaml"
SPINES = ("spine0", "spine1")
COUNT = 500_000


def routes(cluster, node, family="-4"):
    found = cluster.ip(node, f"{family} route show table all proto 77")
    return {one["dst"]: one["gateway"] for one in found if one.get("table") == "7471"}


def rules(cluster, node, family="-4"):
    return [rule for rule in cluster.ip(node, f"{family} rule") if rule["table"] == "7471"]


def operators(cluster):
    return cluster.ip("leaf1", "route show table main proto boot")


def wanted(cluster):
    return {cluster.port("leaf0", spine): cluster.port(spine, "leaf1") for spine in SPINES}


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_routes_spread_a_job_over_the_spines_and_go_with_it(up, family):
    """The operator's own routes send everything by one spine."""
    cluster = up(f"{FABRIC} {'--ipv6' * (family == '-6')}")
    network = cluster.port("leaf0", "spine1") + ("/32" if family == "-4" else "/128")
    cluster.ip("leaf1", f"route add {network} via {cluster.port('spine0', 'leaf1')}")
    before = operators(cluster)
    job = cluster.job(4)
    job.reduce(COUNT, type="int32")
    for spine in SPINES:
        assert cluster.sent_bytes("leaf1", f"to-{spine}") == pytest.approx(2.1 * COUNT, rel=0.25)
    assert routes(cluster, "leaf1", family) == wanted(cluster)
    (rule,) = rules(cluster, "leaf1", family)
    assert (rule["ipproto"], rule["dport"], rule["priority"]) == ("udp", 7471, 32700)
    assert "route: " in cluster.exec("h0", "wiresum", "show").stdout
    job.end()
    eventually(lambda: not routes(cluster, "leaf1", family) and not rules(cluster, "leaf1", family))
    assert operators(cluster) == before


def start_agents(cluster, *arguments):
    controller = cluster.start_agent("leaf0", "--topology", cluster.folder / "topology.yaml")
    return controller, cluster.start_agent("leaf1", *arguments)


@pytest.mark.parametrize("ending", ["stop", "restart", "cleanup"])
def test_routes_go_with_the_agent_and_the_operators_stay(up, ending):
    cluster = up(f"{FABRIC} --no-agents")
    theirs = {"192.0.2.1": cluster.port("spine0", "leaf1")}
    cluster.ip("leaf1", f"route add 192.0.2.1 via {theirs['192.0.2.1']} table 7471")
    _, agent = start_agents(cluster)
    job = cluster.job(4)
    assert routes(cluster, "leaf1") == wanted(cluster)
    refusal = cluster.exec("leaf1", "wiresum", "agent", "--cleanup", check=False)
    assert "is an agent running?" in refusal.stderr and routes(cluster, "leaf1")
    agent.send_signal(signal.SIGTERM if ending == "stop" else signal.SIGKILL)
    agent.wait()
    if ending == "restart":
        cluster.start_agent("leaf1", "--no-routes")
    elif ending == "cleanup":
        cluster.exec("leaf1", "wiresum", "agent", "--cleanup")
    assert not routes(cluster, "leaf1") and not rules(cluster, "leaf1")
    assert [one["dst"] for one in cluster.ip("leaf1", "route show table 7471")] == list(theirs)
    job.reduce(50_000, type="int32")


def test_routes_outlive_the_controller_until_it_knows_better(up):
    cluster = up(f"{FABRIC} --no-agents")
    arguments = ["h3", "--userspace", "--topology", cluster.folder / "topology.yaml"]
    controller = cluster.start_agent(*arguments)
    for leaf in ("leaf0", "leaf1"):
        cluster.start_agent(leaf)
    job = cluster.job(["h0", "h1", "h2"])
    ours = routes(cluster, "leaf1")
    controller.terminate()
    controller.wait()
    for rank in job:
        rank.process.kill()
    cluster.start_agent(*arguments)
    eventually(lambda: len(cluster.show()["aggregators"]) == 3)
    assert routes(cluster, "leaf1") == ours != {}
    eventually(lambda: not routes(cluster, "leaf1"))


CONTROLLER = """
import json, socket, sys, time
line = socket.create_server(("127.0.0.1", 7470)).accept()[0]
line.recv(1)
port = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for turn in range(100):
    routes = {sys.argv[1]: sys.argv[2 + turn % 2]} if turn % 10 < 9 else {}
    line.sendall(json.dumps({"routes": routes}).encode() + b"\\n")
    for _ in range(20):
        port.sendto(b"x", (sys.argv[1], 7471))
        time.sleep(0.0005)
"""


def test_no_packet_is_lost_while_routes_change(up):
    """A stand-in for the controller moves a route to and fro, and sends packets along it."""
    cluster = up(f"{FABRIC} --no-agents")
    cluster.start_agent("leaf0")
    agent = ["wiresum", "agent", "--controller", "127.0.0.1"]
    cluster.spawn("leaf1", *agent, env=cluster.settings)
    next_hops = [cluster.port(spine, "leaf1") for spine in SPINES]
    cluster.exec(
        "leaf1", sys.executable, "-c", CONTROLLER, cluster.node("leaf0")["address"], *next_hops
    )
    eventually(lambda: cluster.show()["aggregators"][0]["dropped"]["malformed"] == 2000)
    assert min(cluster.sent_bytes("leaf1", f"to-{spine}") for spine in SPINES) > 500 * 43
