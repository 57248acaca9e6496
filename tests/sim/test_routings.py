"""`wiresum sim routes`. tests/unit has the bounds for equal flows."""

import json
import os
import statistics

import pytest

from flow_optimum import Instance
from test_sim import lines_of, run

INSTANCES = int(os.environ.get("INSTANCES", "8"))


def simulate(*arguments):
    return {row["routing"]: row for row in lines_of("routes", *arguments)}


def over_the_optimum(folder, equal_links, count):
    ratios, proven = {}, 0
    for seed in range(count):
        instance = Instance.draw(seed, equal_links)
        optimum, is_proven = instance.optimum(folder, 2)
        proven += is_proven
        for name, row in simulate(*instance.simulated(folder)).items():
            ratios.setdefault(name, []).append(row["highest"] / optimum)
    assert min(map(min, ratios.values())) > 0.999
    print(json.dumps({"equal_links": equal_links, "proven": proven, "ratios": ratios}))
    return {name: statistics.mean(each) for name, each in ratios.items()}


def test_unequal_flows_come_near_the_integer_optimum(tmp_path):
    """`make bench` runs this and the next with more instances."""
    means = over_the_optimum(tmp_path, True, INSTANCES)
    assert means["colouring"] < 1.05 < means["mfp"] < means["ecmp"]


def test_on_unequal_links_too_the_default_is_the_best(tmp_path):
    means = over_the_optimum(tmp_path, False, INSTANCES // 2)
    assert means.pop("colouring") < min(means.values())


def three_tiers(path, is_in_planes):
    """Two pods, each of two leaves with two hosts, under two spines. Hosts are behind switches."""
    links = []
    for leaf in range(4):
        links += [[f"h{2 * leaf + i}", f"w{leaf}"] for i in range(2)] + [[f"w{leaf}", f"l{leaf}"]]
        links += [[f"l{leaf}", f"s{leaf // 2}{plane}"] for plane in range(2)]
    for pod, plane in ((0, 0), (0, 1), (1, 0), (1, 1)):
        links += [[f"s{pod}{plane}", f"c{plane * is_in_planes}"]]
    kinds = {"h": "host", "w": "switch"}
    names = dict.fromkeys(name for link in links for name in link)
    nodes = [{"name": name, "kind": kinds.get(name[0], "router")} for name in names]
    path.write_text(json.dumps({"nodes": nodes, "links": [{"ends": link} for link in links]}))
    return [path, "--job", "h0,h4,h2,h6", "--job", "h1,h3,h7,h5", "--routing", "colouring"]


@pytest.mark.parametrize(
    ("is_in_planes", "down", "highest", "unrouted"),
    [
        (True, [], 1, 0),
        (False, [], 1, 0),
        (True, ["s00,c0"], 2, 0),
        (True, ["l0,s00", "l2,s11"], 1, 2),
        (True, ["s00,c0", "s11,c1"], 1, 6),
    ],
)
def test_with_three_tiers_a_lane_must_reach_all_the_way(
    tmp_path, is_in_planes, down, highest, unrouted
):
    arguments = three_tiers(tmp_path / "fabric", is_in_planes)
    row = simulate(*arguments, *(f"--down={link}" for link in down))["colouring"]
    assert (row["flows"], row["highest"], row["unrouted"]) == (8, highest, unrouted)


def test_jobs_of_a_trace_wait_for_hosts_and_never_collide(tmp_path):
    (tmp_path / "jobs").write_text(
        "\n".join(f"{i} {2 + i % 7} {3 + i % 5} 1e6 2" for i in range(99))
    )
    rows = simulate("leaf-spine", "--spines", 4, "--trace", tmp_path / "jobs")
    assert rows["colouring"]["highest"] == 1 < rows["mfp"]["highest"]
    assert rows["colouring"]["most_hosts"] == 16
    assert rows["colouring"]["moved"] > rows["mfp"]["moved"] == 0


@pytest.mark.parametrize("ranks", [3, 6, 7, 16])
def test_halving_doubling_has_open_mpis_partners(ranks):
    options = ["--hosts", ranks, "--leaves", ranks, "--job-hosts", ranks, "--spines", 1]
    row = simulate("leaf-spine", *options, "--pattern", "halving-doubling")["colouring"]
    assert (row["flows"], row["slowdown"]) == ({3: 4, 6: 12, 7: 14, 16: 64}[ranks], 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("leaf-spine --routing best", "try colouring, mfp, modulo, ecmp"),
        ("leaf-spine --job h0,leaf1", "leaf1 is not a host with one router"),
        ("leaf-spine --job h0,h99", "no node 'h99'"),
        ("leaf-spine --down h0,spine0", "not two nodes that a link joins"),
        ("leaf-spine --job-hosts 17", "needs 17 hosts"),
        ("lan", "needs 4 hosts under routers"),
    ],
)
def test_a_bad_request_is_named(arguments, cause):
    done = run("routes", *arguments.split())
    assert done.returncode == 1 and cause in done.stderr, done.stderr
