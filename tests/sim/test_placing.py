"""`wiresum sim hosts` and `wiresum sim edge`. tests/unit has ESDP's program against brute force."""

import json
import os
import statistics

import pytest

from test_sim import lines_of, run
from tree_optimum import Sites

INSTANCES = int(os.environ.get("INSTANCES", "1"))


def test_the_default_learner_regrets_least():
    names = "thompson,esdp,esdp-first,lowest-cost"
    ours, esdp, first, blind = (row["regret"] for row in lines_of("hosts", "--learner", names))
    assert 0 < ours < 0.1 * esdp and ours < 0.7 * first and first < esdp < blind


def test_on_recorded_times_a_job_has_the_pace_of_its_slowest_host(tmp_path):
    (tmp_path / "times").write_bytes(b"\xef\xbb\xbfa,b,c,d\r\n" + b"1,3,1,3\r\n" * 50)
    options = ["--times", tmp_path / "times", "--job-hosts", 2, "--learner", "thompson,random"]
    ours, drawn = lines_of("hosts", *options)
    assert ours["reward"] + ours["regret"] == pytest.approx(50)
    assert ours["regret"] < 2 and drawn["reward"] == pytest.approx(50 * (1 + 5 / 3) / 6, rel=0.1)


@pytest.mark.parametrize("embedder", ["priced", "alternating"])
def test_no_tree_is_too_deep_or_takes_what_is_not_there(tmp_path, embedder):
    sites = Sites.draw(1, 24)
    options = ["--embedder", embedder, "--job-hosts", 16, "--load", 15, "--requests", 500]
    *jobs, summary = lines_of("edge", sites.write(tmp_path / "sites"), "--log", *options)
    for job in jobs:
        sites.advance(job["at"])
        if job["tree"]:
            sites.admit(job)
    shortages = {job["refusal"].split()[0] for job in jobs if job["refusal"]}
    assert 0.3 < summary["accepted"] < 0.95 and shortages == {"compute", "ports", "bandwidth"}


def test_the_default_comes_near_the_optimum(tmp_path):
    """`make bench` runs this with more instances."""
    ratios, missed = [], 0
    for seed in range(INSTANCES):
        sites = Sites.draw(seed)
        options = ["--embedder", "priced", "--job-hosts", 7, "--load", 20, "--requests", 40]
        for job in lines_of("edge", sites.write(tmp_path / "sites"), "--log", *options)[:-1]:
            sites.advance(job["at"])
            optimum = sites.optimum(job, tmp_path)
            missed += bool(optimum and not job["tree"])
            if job["tree"]:
                ratios.append(sites.cost(job) / optimum)
                sites.admit(job)
    print(json.dumps({"ratios": ratios, "missed": missed}))
    assert min(ratios) > 0.9999 and statistics.mean(ratios) < 1.05 and missed < 0.05 * len(ratios)


def test_baselines_have_as_much_bandwidth_on_fixed_links():
    """The preset's ring has 300 Mbit/s in all, and its ports 1,200 more."""
    options = ["edge", "edge", "--load", 1, "--job-hosts", 2, "--job-rate", "200mbit"]
    rows = lines_of(*options, "--embedder", "nrm,grc,random")
    assert all(row["accepted"] > 0.7 and not row["switched"] for row in rows)
    *jobs, _ = lines_of(*options, "--embedder", "nrm", "--wired", "--log")
    assert max(job["rate_bps"] for job in jobs if job["tree"]) > 190e6


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{name: a, ports: 2}]\nlinks: []", "only a router has ports"),
        ("{name: a, kind: router, compute: 2}]\nlinks: []", "only a host has compute"),
        ("{name: a, compute: lots}]\nlinks: []", "compute is 'lots'"),
        ("{name: a}, {name: b}]\nlinks: [{ends: [a, b], switchable: yes}]", "joins two routers"),
    ],
)
def test_a_bad_topology_is_refused_with_its_line(tmp_path, text, complaint):
    (tmp_path / "bad").write_text("nodes: [" + text)
    done = run("edge", tmp_path / "bad")
    line = 2 if "ends" in text else 1
    assert done.returncode == 1 and complaint in done.stderr and f"bad:{line}:" in done.stderr
